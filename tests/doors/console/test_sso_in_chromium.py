import pytest

from support.chromium import need_chromium

playwright = pytest.importorskip("playwright.async_api")
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture
async def arrive():
    """`await arrive(url, name)` gives a page. An error in a script, or what the content policy blocks, fails a test."""
    faults = []
    async with playwright.async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=need_chromium())

        async def start(url, name):
            page = await browser.new_page(locale="en-US")
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
            await page.goto(url)
            await page.get_by_role("link", name="Sign in with your company account").click()
            await page.get_by_label("Account").fill(name)
            await page.get_by_role("button", name="Sign in and allow").click()
            await page.wait_for_url(url)
            return page

        yield start
        await browser.close()
    assert not faults


async def test_a_link_leads_through_sign_in_to_a_yes_and_an_admin_disables_and_enables(new_company, upstream, arrive):
    company = new_company()
    # Another site than the provider's, so that the browser applies SameSite as it would in a company.
    public = company.url.replace("127.0.0.1", "localhost")
    await company.start(upstream.write("pay"), server={"public_url": public})
    program = company.program("lin", aud=f"{public}/mcp")
    lin = await arrive((await program.call("pay"))["url"], "lin")
    await lin.get_by_label("Note").fill("typed before it ended")
    await lin.context.clear_cookies(name="reach_console")
    await lin.get_by_role("button", name="Approve", exact=True).click()
    await lin.get_by_role("link", name="Sign in with your company account").click()
    await expect(lin.get_by_role("alert")).to_contain_text("nothing was saved")
    await expect(lin.get_by_label("Note")).to_have_value("typed before it ended")
    assert not upstream.received
    await lin.get_by_role("button", name="Approve", exact=True).click()
    await expect(lin.locator("main")).to_contain_text("Approved by lin")
    assert len(upstream.received) == 1

    root = await arrive(f"{public}/console/people", "root")
    card = root.locator("form.card").filter(has=root.get_by_text("lin", exact=True))
    await expect(card).to_contain_text("operator")
    await card.get_by_text("Disable", exact=True).click()
    await card.get_by_role("button", name="Disable lin").click()
    await expect(card).to_contain_text("Disabled")
    assert await program.status() == 403
    await lin.reload()
    await expect(lin.get_by_role("link", name="Sign in with your company account")).to_be_visible()
    await card.get_by_role("button", name="Enable").click()
    await expect(card).to_contain_text("operator")
    await lin.get_by_role("link", name="Sign in with your company account").click()
    await expect(lin.locator("main")).to_contain_text("Approved by lin")

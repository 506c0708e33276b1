"""The browser channel's guesses, as tables."""

import pytest

from agent_reach.channels.browser.interactions import Interaction, find_unsubmitted
from agent_reach.channels.browser.relevance import PageForm, PageMessage, StepContext, Weight, weigh
from agent_reach.channels.browser.sign_in import PageFeatures, asks_to_sign_in
from agent_reach.channels.browser.values import same_meaning, was_corrupted

NONE, MAYBE, SURE = Weight
SITE = "https://shop.example"
POST_FORM = PageForm("POST", f"{SITE}/events")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("1250", "1,250"),
        ("1250", "$1,250.00"),
        ("1250.5", "1.250,50 €"),
        ("1250.5", "1 250,50"),
        ("1250", "1'250.00"),
        ("125000", "1,25,000"),
        ("1,250", "1250"),
        ("-5", "-$5.00"),
        ("12.50", "12.5"),
        ("１２", "12"),
        ("7", "007"),
        (" a  b\n", "a b"),
        ("de89370400440532013000", "DE89 3704 0044 0532 0130 00"),
        ("4111111111111111", "4111 1111 1111 1111"),
        ("4111 1111 1111 1111", "4111111111111111"),
        ("5551234567", "(555) 123-4567"),
        ("5551234567", "555.123.4567"),
        ("555-123-4567", "5551234567"),
        ("13800138000", "138 0013 8000"),
        ("01022024", "01/02/2024"),
        ("2024-1-5", "2024/01/05"),
        ("9:30", "09:30"),
        ("AB-12", "AB12"),
        ("Ann@Shop.example", "ann@shop.example"),
    ],
)
def test_formatting_keeps_the_meaning(typed, shown):
    assert same_meaning(typed, shown)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("125000", "1250"),
        ("1250", "12.50"),
        ("1250", "1.250"),
        ("1250", "12,50"),
        ("12.50", "1250"),
        ("12,50", "1250"),
        ("1.250", "1,250"),
        ("12.345", "12.35"),
        ("-5", "5"),
        ("-5 kg", "5 kg"),
        ("5", "5-"),
        ("5", "(5)"),
        ("5%", "5"),
        ("$5", "€5"),
        ("01234", "1234"),
        ("1.5kg", "15kg"),
        ("15kg", "1.5kg"),
        ("10-20", "1020"),
        ("1/2", "12"),
        ("2024-01-05", "20/24/0105"),
        ("+4930123456", "4930123456"),
        ("+49 30 123456", "49 30 123456"),
        ("a.b@shop.example", "ab@shop.example"),
        ("Müller", "Mller"),
        ("张三", ""),
        ("", "0"),
    ],
)
def test_these_change_the_meaning(typed, shown):
    assert not same_meaning(typed, shown)


def test_the_language_of_the_page_decides_what_could_be_either():
    assert same_meaning("1250", "1.250", ",") and not same_meaning("1250", "1,250", ",")


@pytest.mark.parametrize(
    ("typed", "sent", "spoilt"),
    [
        ("125000", "1250", True),
        ("12.75", "13", True),
        ("a long note", "a long", True),
        ("12.50", "12.5", False),
        ("12.50", "1250", False),
        ("2024-01-05", "1704412800", False),
        ("secret", "5ebe2294", False),
    ],
)
def test_a_sent_value_may_be_encoded_but_not_cut(typed, sent, spoilt):
    assert was_corrupted(typed, sent) == spoilt


@pytest.mark.parametrize(
    ("method", "path", "kind", "body", "cause", "weight"),
    [
        ("POST", "/api/orders", "script", "", {}, SURE),
        ("GET", "/cancel?id=1", "script", "", {}, MAYBE),
        ("GET", "/cancel?id=1", "page", "", {}, MAYBE),
        ("GET", "/form", "page", "", {}, NONE),
        ("GET", "/save?q=1250", "page", "", {}, SURE),
        ("GET", "/advert", "frame", "", {}, NONE),
        ("POST", "/analytics/v1", "script", "1250", {}, NONE),
        ("POST", "/analytics/reports", "script", "", {"page": f"{SITE}/analytics"}, SURE),
        ("POST", "/g/collect", "script", "", {}, NONE),
        ("POST", "/collect", "script", "", {"label": "Collect payment"}, SURE),
        ("POST", "/events", "script", '{"cost": 1250}', {}, SURE),
        ("POST", "/events", "script", "", {"form": POST_FORM}, SURE),
        ("POST", "/validate", "script", "q=1250", {}, NONE),
        ("GET", "/price?q=1250", "script", "", {"form": POST_FORM}, NONE),
        ("POST", "/api", "script", "", {"invalid": True}, NONE),
        ("POST", "/api", "script", "q=1250", {"invalid": True}, SURE),
        ("SEND", "/", "websocket", '{"type": "ping"}', {}, NONE),
        ("SEND", "/", "websocket", "3", {}, NONE),
        ("SEND", "/", "websocket", '42["pay"]', {}, SURE),
    ],
)
def test_a_request_is_weighed(method, path, kind, body, cause, weight):
    cause = StepContext(**{"page": f"{SITE}/form", "typed": ["1250"], **cause})
    assert weigh(PageMessage(method, SITE + path, kind, body), cause, routine=False) == weight


FILL = Interaction("fill")
SENDS = Interaction("click", SURE)
LINK = Interaction("click", MAYBE)
OPENS = Interaction("click")
DEAD = Interaction("click", changed=False)
REFUSED = Interaction("click", form=POST_FORM, objected=True)


@pytest.mark.parametrize(
    ("moves", "index"),
    [
        ([FILL, SENDS], None),
        ([LINK], None),
        ([OPENS, LINK], None),
        ([FILL, SENDS, OPENS], None),
        ([FILL, Interaction("click", form=POST_FORM), SENDS], None),
        ([FILL, REFUSED, FILL, Interaction("click", SURE, form=POST_FORM)], None),
        ([SENDS, Interaction("click", label="Close", changed=False)], None),
        ([SENDS, Interaction("click", label="View order")], None),
        ([FILL, OPENS], 1),
        ([LINK, OPENS], 1),
        ([SENDS, FILL, OPENS], 2),
        ([SENDS, DEAD], 1),
        ([SENDS, Interaction("click", label="确认")], 1),
        ([FILL, Interaction("click", SURE, signs_in=True), OPENS], 2),
        ([FILL, DEAD, LINK], 1),
        ([FILL, DEAD, Interaction("click", SURE, "Sign out")], 1),
        ([FILL, REFUSED, FILL, SENDS], 1),
    ],
)
def test_the_move_that_did_not_submit_is_found(moves, index):
    assert find_unsubmitted(moves) == index


def test_a_later_goto_may_be_the_write_unless_something_was_typed():
    assert find_unsubmitted([OPENS], goto_follows=True) is None
    assert find_unsubmitted([FILL, OPENS], goto_follows=True) == 1


@pytest.mark.parametrize(
    ("path", "look", "passwords_before", "asks"),
    [
        ("/pay", {"passwords": 1, "fields": 1}, 0, True),
        ("/pay", {"passwords": 1, "title": "用户登录"}, 1, True),
        ("/users/sign_in", {}, 0, True),
        ("/idp", {"title": "Sign in to your account"}, 0, True),
        ("/pay", {"passwords": 1, "fields": 1}, 1, False),
        ("/thanks", {"passwords": 1, "button": "Create account"}, 0, False),
        ("/password", {"passwords": 3}, 0, False),
        ("/home", {"title": "Login successful"}, 0, False),
        ("/login/history", {"title": "Login history"}, 0, False),
    ],
)
def test_a_sign_in_page_is_known(path, look, passwords_before, asks):
    before = PageFeatures(f"{SITE}/form", passwords=passwords_before)
    assert asks_to_sign_in(PageFeatures(SITE + path, **look), before, redirected=True) == asks

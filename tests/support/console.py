"""The console over plain HTTP, as a browser without JavaScript uses it."""

import re

import httpx

from support.people import token_of


class Console(httpx.AsyncClient):
    def __init__(self, url):
        super().__init__(base_url=url, trust_env=False, verify=False, follow_redirects=True, timeout=60)
        self.csrf = None

    async def open(self, path, **query):
        page = await self.get(path, params=query or None)
        if found := re.search(r'name="csrf" value="(\w+)"', page.text):
            self.csrf = found[1]
        return page

    async def submit(self, path, id=None, **fields):
        return await self.post(path, params={"id": id} if id else None, data={"csrf": self.csrf, **fields})

    async def sign_in(self, name, **options):
        await self.open("/console/sign-in")
        form = {"csrf": self.csrf, "token": token_of(name)}
        answer = await self.post("/console/sign-in", data=form, follow_redirects=False, **options)
        await self.open("/console")
        return answer

    async def is_signed_in(self):
        return (await self.get("/console")).url.path == "/console"

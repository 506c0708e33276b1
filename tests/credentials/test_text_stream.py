import base64
import html
import json
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from agent_reach.credentials.secrets import Secrets
from agent_reach.credentials.text_stream import MaskedText

VALUES = [
    "shop-7c41e9d2",
    "correct horse & staple",
    "仓库的密码是abc123",
    "Bearer tok_88112233",
    "-----KEY\nAAAA\n-----",
]
FORMS = [str, quote, html.escape, json.dumps, lambda value: base64.b64encode(value.encode()).decode()]
WORDS = [form(value) for value in VALUES for form in FORMS] + [
    "correct horse ",
    "仓库",
    " ",
    "\n",
    "的",
    "x",
    "Bearer ",
]
SECRETS = Secrets()
SECRETS.add_all(VALUES)


@given(st.lists(st.sampled_from(WORDS), max_size=8), st.lists(st.integers(1, 9), min_size=1, max_size=5))
def test_text_is_masked_as_a_whole_however_it_is_cut(words, sizes):
    text = left = "".join(words)
    masked = MaskedText(SECRETS)
    given_out = []
    while left:
        size = sizes[len(given_out) % len(sizes)]
        given_out.append(masked.add(left[:size]))
        left = left[size:]
    assert "".join(given_out) + masked.end() == SECRETS.text(text)


def test_only_what_could_begin_a_secret_is_held_back():
    masked = MaskedText(SECRETS)
    pieces = ["It is corr", "ect ", "now。库存", "在仓库", "里"]
    assert [masked.add(each) for each in pieces] == ["It is ", "", "correct now。库存", "在", "仓库里"]

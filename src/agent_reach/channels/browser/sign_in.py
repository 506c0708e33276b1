"""Guesses whether a page asks its visitor to sign in."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

_PHRASE = r"(?:log|sign)[ _-]?(?:in|on)|登录|登入|登陆|登錄"
_WORDS = re.compile(rf"(?<![a-z])(?:{_PHRASE})(?![a-z])", re.IGNORECASE)
_TITLE = re.compile(rf"(?:please |请|用户)?(?:{_PHRASE})(?: to .*| required)?|session (?:has )?expired", re.IGNORECASE)
_PATH = re.compile(rf"/(?:{_PHRASE}|sso|authorize|sessions?/new)(?:\.\w+)?/?(?:;.*)?$", re.IGNORECASE)
_SETS_A_PASSWORD = re.compile(r"regist|sign.?up|create|change|reset|set |save|注册|修改|设置|保存", re.IGNORECASE)
#: A sign-in form asks for a name, and perhaps a company and a captcha.
MAX_OTHER_FIELDS = 3


@dataclass(frozen=True, slots=True)
class PageFeatures:
    """The features of a page by which a sign-in form is recognised."""

    url: str
    title: str = ""
    heading: str = ""
    #: Visible password fields, but for those that are marked as taking a new password.
    passwords: int = 0
    #: The other fields of the first one's form, and the words on its button.
    fields: int = 0
    button: str = ""


def is_sign_in_address(url: str) -> bool:
    return bool(_PATH.search(urlsplit(url).path))


def names_sign_in(features: PageFeatures) -> bool:
    return is_sign_in_address(features.url) or bool(_WORDS.search(f"{features.title} {features.heading}"))


def is_submitted_by(label: str, features: PageFeatures) -> bool:
    """Whether a click on this page signs in."""
    return features.passwords == 1 and bool(_WORDS.search(label) or names_sign_in(features))


def asks_to_sign_in(features: PageFeatures, before: PageFeatures, *, redirected: bool) -> bool:
    """Whether the page has become a sign-in page.

    A password field that was there `before` too belongs to the task, or to a sign-in box in the site's margin.
    """
    if features.passwords == 1:
        is_new = not before.passwords and features.fields <= MAX_OTHER_FIELDS
        return names_sign_in(features) or (is_new and not _SETS_A_PASSWORD.search(features.button))
    if redirected and is_sign_in_address(features.url):
        return True
    # Single sign-on asks for the name first, or only offers a button.
    titles = [features.heading, *re.split(r" [-|–—·] ", features.title)]
    is_another_page = (features.title, features.heading) != (before.title, before.heading)
    return is_another_page and any(_TITLE.fullmatch(each.strip()) for each in titles)

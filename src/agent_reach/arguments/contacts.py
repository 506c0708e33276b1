"""Email addresses and phone numbers. Each reader raises ValueError for what is not one."""

import re
import unicodedata

MAX_PHONE_CHARS = 100
_PHONE = re.compile(r"\+?[0-9]{3,20}")
_SEPARATORS = re.compile(r"[\s().\-\u2010-\u2015\u2212]")


def read_email(text: str) -> str:
    """The part before the @ keeps its case, which its server may care about."""
    bare = re.sub(r"(?i)^mailto:", "", text.replace("＠", "@").strip())
    name, domain = (part.strip() for part in bare.split("@"))
    return f"{name}@{domain.lower()}"


def read_phone(text: str, region: str, e164: bool) -> str:
    import phonenumbers

    if len(text) > MAX_PHONE_CHARS:
        raise ValueError("too long")
    bare = _SEPARATORS.sub("", unicodedata.normalize("NFKC", text)).removeprefix("tel:")
    if not _PHONE.fullmatch(bare):  # the library would pick a number out of other words, and dial letters
        raise ValueError("not a phone number")
    try:
        number = phonenumbers.parse(bare, region)
    except phonenumbers.NumberParseException as error:
        raise ValueError(str(error)) from None
    if not phonenumbers.is_valid_number_for_region(number, region):
        raise ValueError("not a number of this region")
    if e164 or bare.startswith("+"):  # the 0 of +44 (0)20 is not dialled
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return bare

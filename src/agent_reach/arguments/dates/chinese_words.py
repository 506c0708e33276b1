"""Chinese in one spelling: simplified characters, 周 for every word for a week, numbers in digits."""

import re

from agent_reach.arguments.numbers import read_integer

_SIMPLIFIED = str.maketrans(
    "後週禮號點時個這兩鐘現當來間裡裏聖誕節國慶勞動兒萬〇○", "后周礼号点时个这两钟现当来间里里圣诞节国庆劳动儿万零零"
)
_DIGITS = str.maketrans("零一二三四五六七八九", "0123456789")
WEEKDAYS = "ABCDEFG"
_WEEKDAY_LETTERS = str.maketrans("一二三四五六日天1234567", "ABCDEFGGABCDEFG")
_RESPELLINGS = [
    (r"(?<!\d) | (?!\d)|[的()。]|^[在于]|公元(?!前)", ""),
    (r"个?(?:星期|礼拜|周)", "周"),
    (r"[之以](?=[前后])|过(?=后)", ""),
    (r"([今明昨前后])(?:儿个?|日)", r"\1天"),
    (r"([今明昨前后])(?=[早晚晨夜])", r"\1天"),
    (r"半个?(?:小时|钟头)(?<!个半小时)(?<!个半钟头)", "30分钟"),
    (r"个半(?:小时|钟头)", "小时30分钟"),
    (r"个?(?:小时|钟头)", "小时"),
    ("半年", "6个月"),
    ("廿", "二十"),
    ("卅", "三十"),
    ("元月", "1月"),
    ("元旦节?", "1月1日"),
    ("情人节", "2月14日"),
    ("(?:五一)?劳动节", "5月1日"),
    ("(?:六一)?儿童节", "6月1日"),
    ("国庆节", "10月1日"),
    ("平安夜", "12月24日"),
    ("圣诞节", "12月25日"),
]


def respell(text: str) -> str:
    text = text.translate(_SIMPLIFIED)
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    # A weekday becomes a letter, so that it does not run into the hour of 周三十点.
    text = re.sub(r"周([一二三四五六日天]|[1-7](?![\d:点月]))", lambda m: "周" + m[1].translate(_WEEKDAY_LETTERS), text)
    return re.sub(r"[零一二两三四五六七八九十百千]+(?=(.?))", _in_digits, text).replace(",", " ").strip()


def _in_digits(found: re.Match[str]) -> str:
    words = found[0]
    if found.string[: found.start()][-1:].isdigit() or found[1].isdigit():
        raise ValueError("two numbers run together")
    by_digit = words.translate(_DIGITS)
    # 二零二六年 and 零五分 go digit by digit, but 三四天 is "three or four days".
    year = found[1] == "年" and found.string[found.end() + 1 :][:1] not in ("前", "后")
    if by_digit.isdigit() and (len(words) == 1 or words[0] == "零" or year):
        return by_digit
    if (number := read_integer(words)) is None:
        raise ValueError("not one number")
    return str(number)

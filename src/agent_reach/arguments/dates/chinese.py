"""A Chinese phrase: a day, then the part of the day, then the time."""

import re
from datetime import date, timedelta

from agent_reach.arguments.dates import days
from agent_reach.arguments.dates.chinese_words import WEEKDAYS, respell
from agent_reach.arguments.dates.clock import Clock, Phrase, digital, past_the_hour
from agent_reach.arguments.dates.days import Rule, shift

_PERIODS = {
    **dict.fromkeys(["凌晨", "清晨", "黎明"], "dawn"),
    **dict.fromkeys(["上午", "早上", "早晨", "早", "晨"], "morning"),
    **dict.fromkeys(["中午", "正午"], "noon"),
    **dict.fromkeys(["下午", "午后"], "afternoon"),
    **dict.fromkeys(["傍晚", "黄昏"], "dusk"),
    **dict.fromkeys(["晚上", "晚间", "夜里", "夜间", "夜晚", "深夜", "晚", "夜"], "evening"),
}
_TIMED = (
    rf"(?P<day>.*?) ?(?P<period>{'|'.join(_PERIODS)})?(?:(?<![\d:])(?P<hour>\d\d?)(?:"
    r":(?P<mm>\d\d)(?::(?P<ss>\d\d(?:\.\d+)?))?"
    r"|[点时](?:[钟整]|(?P<half>半)|(?P<quarters>[13])刻|(?P<minutes>\d\d?)(?:分(?:(?P<seconds>\d\d?)秒)?)?)?))?"
)
_ELAPSED = r"(?:(\d+)天)?(?:(\d+(?:\.\d+)?)小时)?(?:(\d+)分钟?)?(?:(\d+)秒钟?)?(?<=[时分钟秒])([前后])"
_NEAR = {"今": 0, "明": 1, "昨": -1}
_YEARS = {"今": 0, "本": 0, "明": 1, "来": 1, "后": 2, "去": -1, "前": -2}
_STEP = "(?P<step>上+|下+|本|这|当|今)"
_YEAR = rf"(?:(?P<year>\d+|[{''.join(_YEARS)}])年)?"
_WEEKDAY = f"周(?P<weekday>[{WEEKDAYS}])"
_IN_MONTH = rf"(?:(?P<day>\d\d?)[日号]?|(?P<end>月?[底末]|最后1天)|第(?P<nth>\d)天|(?:第(?P<week>\d)|最后1){_WEEKDAY})"


def read(text: str, today: date) -> Phrase:
    text = respell(text)
    if re.fullmatch("现在|此刻|此时|当前|目前|当前时间", text):
        return Phrase(today, elapsed=timedelta())
    if found := re.fullmatch(_ELAPSED, text):
        whole, hours, minutes, seconds = (
            float(each or 0) * (1 if found[5] == "后" else -1) for each in found.groups()[:4]
        )
        return Phrase(shift(today, int(whole)), elapsed=timedelta(hours=hours, minutes=minutes, seconds=seconds))
    if not (found := re.fullmatch(_TIMED, text)):
        raise ValueError("not a time")
    return Phrase(_read_day(found["day"], today) if found["day"] else None, _clock(found))


def _clock(found: re.Match[str]) -> Clock | None:
    period = _PERIODS.get(found["period"])
    if not found["hour"]:
        return Clock(period=period) if period else None
    if found["mm"]:
        return digital(found["hour"], found["mm"], found["ss"], period, bool(re.search(r"\d{4}", found["day"])))
    hour = int(found["hour"])
    minutes = 30 if found["half"] else 15 * int(found["quarters"] or 0) + int(found["minutes"] or 0)
    exact = not period and (found["hour"][0] == "0" or "时" in found[0])  # 时 belongs to the 24-hour clock
    return Clock(hour, past_the_hour(hour, minutes, int(found["seconds"] or 0)), period, exact)


def _read_day(text: str, today: date) -> date:
    return days.by_rules(_RULES, text, today)


def _steps(found: re.Match[str]) -> int:
    step = found["step"] or ""
    return step.count("下") - step.count("上")


def _weekday(found: re.Match[str]) -> int:
    return WEEKDAYS.index(found["weekday"])


def _year(found: re.Match[str], today: date) -> int | None:
    if found["year"] in _YEARS:
        return today.year + _YEARS[found["year"]]
    return days.full_year(found["year"], today) if found["year"] else None


def _in_month(found: re.Match[str], month: date) -> date:
    if found["weekday"]:
        return days.nth_weekday(month, _weekday(found), int(found["week"] or -1))
    return days.month_end(month) if found["end"] else month.replace(day=int(found["day"] or found["nth"]))


def _written(found: re.Match[str], today: date) -> date:
    year = _year(found, today)
    month = int(found["month"])
    if found["day"]:
        return days.month_day(today, year, month, int(found["day"]))
    return days.yearly(today, year, lambda each: _in_month(found, date(each, month, 1)))


def _counted(found: re.Match[str], today: date) -> date:
    years, months, weeks, count = (int(each or 0) * (1 if found[5] == "后" else -1) for each in found.groups()[:4])
    return shift(today, 7 * weeks + count, 12 * years + months)


def _twice_named(found: re.Match[str], today: date) -> date:
    """Such as 1月5日周一 or 明天(1月15日): both must name the same day."""
    weekday, other = sorted(found.groups(), key=lambda part: not re.fullmatch(_WEEKDAY, part))
    day = _read_day(other, today)
    if re.fullmatch(_WEEKDAY, weekday):
        return days.agreeing(day, WEEKDAYS.index(weekday[1]))
    if day != _read_day(weekday, today):
        raise ValueError("two different days")
    return day


_RULES: list[Rule] = [
    *days.NUMERIC,
    (r"(\d{4}[-/.]\d\d?[-/.]\d\d?)[日号]", lambda m, today: _read_day(m[1], today)),
    (r"([今明昨])天", lambda m, today: shift(today, _NEAR[m[1]])),
    (r"(大*)([前后])天", lambda m, today: shift(today, (2 + len(m[1])) * (1 if m[2] == "后" else -1))),
    ("本日|当天|当日", lambda _, today: today),
    (rf"{_YEAR}(?P<month>\d\d?)月份?{_IN_MONTH}", _written),
    (rf"(?:{_STEP}1?个?)?月{_IN_MONTH}", lambda m, today: _in_month(m, shift(today, months=_steps(m)))),
    (rf"{_YEAR}(?:(?<=年)|年)(?:[底末]|最后1天)", lambda m, today: date(_year(m, today) or today.year, 12, 31)),
    (r"(\d\d?)[日号]", lambda m, today: days.bare_day(today, int(m[1]))),
    (_WEEKDAY, lambda m, today: days.on_or_after(today, _weekday(m))),
    (rf"{_STEP}1?周?{_WEEKDAY}", lambda m, today: days.in_week(today, _weekday(m), _steps(m))),
    # 5日前 is left out: it is "by the 5th" as often as "five days ago".
    (r"(?=\d)(?:(\d{1,3})年)?(?:(\d+)个月)?(?:(\d+)周)?(?:(\d+)(?:天|日(?=后)))?([前后])", _counted),
    (r"过(\d+)天", lambda m, today: shift(today, int(m[1]))),
    (rf"(.*?[\d日号天]) ?((?:[上下本这]+)?周[{WEEKDAYS}])", _twice_named),
    (rf"([上下本这]*周[{WEEKDAYS}]|[今明昨前后]天) ?(\d.+)", _twice_named),
]

"""A time of day, and the part of the day that says whether a twelve-hour time is a.m. or p.m."""

from dataclasses import dataclass
from datetime import date, timedelta

#: For each part of the day: the hour that it means alone, and the hours that it can hold. 24 is the day's end.
PERIODS: dict[str, tuple[int | None, range]] = {
    "dawn": (None, range(8)),
    "morning": (9, range(1, 12)),
    "noon": (12, range(10, 15)),
    "afternoon": (15, range(12, 20)),
    "dusk": (None, range(16, 21)),
    "evening": (20, range(17, 25)),
}


@dataclass(frozen=True, slots=True)
class Clock:
    """A time of day as a phrase gives it, which may lack the hour or be ambiguous."""

    hour: int | None = None
    #: Since the hour; negative for "a quarter to".
    past: timedelta = timedelta()
    period: str | None = None
    #: Whether `hour` is known to count to 24.
    exact: bool = False

    def since_midnight(self) -> timedelta:
        """Raises ValueError where the hour could be either of two."""
        usual, hours = PERIODS[self.period] if self.period else (0, range(25))
        if self.hour is None:
            options = [] if usual is None else [usual]
        elif self.exact or not 1 <= self.hour <= 12:
            options = [self.hour]
        else:
            options = [self.hour, self.hour + 12]
        (hour,) = (each for each in options if each in hours)
        return timedelta(hours=hour) + self.past


@dataclass(frozen=True, slots=True)
class Phrase:
    """A parsed date phrase.

    It is a day and a time, either of which may be missing, or else a duration `elapsed` from the present time on `day`.
    """

    day: date | None = None
    clock: Clock | None = None
    elapsed: timedelta | None = None


def past_the_hour(hour: int, minutes: int, seconds: float = 0) -> timedelta:
    if hour > 24 or abs(minutes) > 59 or seconds >= 60:
        raise ValueError("no such time")
    return timedelta(minutes=minutes, seconds=seconds)


def digital(hour: str, minutes: str, seconds: str | None, period: str | None, dated: bool) -> Clock:
    """Counts to 24, except that a casual "tomorrow 3:30" is as likely to mean the afternoon."""
    past = past_the_hour(int(hour), int(minutes), float(seconds or 0))
    casual = len(hour) == 1 and int(hour) < 8 and not seconds and not dated
    return Clock(int(hour), past, period, exact=not period and not casual)

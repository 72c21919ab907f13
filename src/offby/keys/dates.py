"""Read one date, month, quarter or week as people write it."""

import re
from datetime import date

import numpy as np

_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"  # juin or juillet
}
_FILLER = re.compile(r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|of|de|at")
_PERIODS = {"q": 3, "qtr": 3, "quarter": 3, "h": 6, "s": 6, "m": 1, "month": 1}  # in months
_NO_YEAR = 4  # a leap year that no data has, for dates written without one
READINGS = ("dmy", "mdy", "ymd")
CLOCK = r"[\s,t_]+\d\d?:\d\d.*"  # after a date in lower case
_WITH_YEAR = (
    r"(fy)?(19|20)\d\d\D{1,3}\d.*|.*\D(19|20)\d\d\b.*|\d\d?([/.-])\w{1,3}\4\d\d\b.*"
    r"|[^\W\d]{3}[-' ]\d\d|(19|20)\d{6}"
)


def is_date_with_year(text: str) -> bool:
    day = re.sub(CLOCK, "", text.strip().lower())
    if not re.fullmatch(_WITH_YEAR, day):
        return False
    return any(day_number(date_tokens(day), order) for order in READINGS)


def date_tokens(day: str) -> list[str]:
    day = re.sub(r"^([^\W\d]{3,})[-'](\d\d)$", r"1 \1 \2", day)  # Jan-24, as spreadsheets write
    day = re.sub(r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$", r"\1 \2 \3", day)
    day = re.sub(r"^(\d\d)(\d\d)(\d{4})$", r"\1 \2 \3", day)
    day = re.sub(r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1", day)  # a week, as pandas writes
    words = re.findall(r"[0-9]+|[^\W\d_]+", re.sub("[年月日]|^fy", " ", day))
    return [word for word in words if not _FILLER.fullmatch(word)]


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) >= 69 else 2000)


def day_number(tokens: list[str], order: str) -> int | None:
    """The ordinal of a date, or of a period's first day. `order` settles only what is open."""
    digits = [token for token in tokens if token[0] in "0123456789"]
    words = [token for token in tokens if token not in digits]
    year_first = bool(digits) and len(digits[0]) == 4
    try:
        if not tokens:
            return date(_NO_YEAR, 1, 1).toordinal()
        if len(words) == 1 and words[0] in MONTHS:
            month = MONTHS[words[0]]
            if len(digits) == 2:
                day, year = digits[::-1] if year_first else digits
                return date(_year(year), month, int(day)).toordinal()
            (only,) = digits or ["1"]
            if year_first or (order == "ymd" and len(only) == 2 and tokens[0] in words):
                return date(_year(only), month, 1).toordinal()
            return date(_NO_YEAR, month, int(only)).toordinal()
        if words:
            (word,) = words
            # In 1Q24 and Q1 24 the year comes last; in 24Q1 and 24W05 it comes first.
            last = tokens[0] == word or len(digits[0]) == 1 or len(digits[-1]) == 4
            year, part, *weekday = digits[::-1] if last else digits
            if word in ("w", "wk", "week", "kw", "cw"):
                monday = date.fromisocalendar(_year(year), 1, 1).toordinal()
                offset = 7 * (int(part) - 1) + int(weekday[0] if weekday else 1) - 1
                # Other calendars than ISO's have a week 0, or a week 53 in any year.
                offset = {0: -1, 53: 363}.get(int(part), offset) if not weekday else offset
                return monday + offset if int(part) <= 53 else None
            start = date(_year(year), (int(part) - 1) * _PERIODS[word] + 1, 1)
            return None if weekday else start.toordinal()
        if len(digits) == 3:
            field = dict(zip("ymd" if year_first else order, digits, strict=True))
            return date(_year(field["y"]), int(field["m"]), int(field["d"])).toordinal()
        if year_first and len(digits) == 1:
            return date(int(digits[0]), 1, 1).toordinal()
        first, second = digits
        if year_first or len(second) == 4:
            year, part = digits if year_first else digits[::-1]
            return date(int(year), int(part), 1).toordinal()
        if order == "ymd":
            return date(_year(second), int(first), 1).toordinal()
        day, part = digits if order == "dmy" else digits[::-1]
        return date(_NO_YEAR, int(part), int(day)).toordinal()
    except (ValueError, KeyError, IndexError, OverflowError):
        return None


def likely_readings(fitting: dict[str, tuple[int, ...]]) -> list[tuple[int, ...]]:
    """The distinct readings of some dates, the most evenly spaced first.

    In 24/01/30 the year may be at either end. The wrong end scatters the dates over decades, or
    breaks up their even steps.
    """
    readings = sorted(dict.fromkeys(fitting.values()), key=_sparseness)
    year_first = fitting.get("ymd")
    year_last = [ordinals for ordinals in readings if ordinals != year_first]
    if year_first is None or not year_last:
        return readings
    first, last = _sparseness(year_first), _sparseness(year_last[0])
    is_shorter = np.ptp(year_first) < min(map(np.ptp, year_last))
    if first == 1 and (last > 1 or is_shorter):
        return [year_first]
    return year_last if last == 1 or (first >= 2 and not is_shorter) else readings


def _sparseness(ordinals: tuple[int, ...]) -> float:
    """The mean step over the shortest: 1 for evenly spaced dates, though months differ a little."""
    steps = np.diff(np.unique(ordinals))
    return (
        float(steps.mean() / steps.min()) if len(steps) and np.ptp(steps) > steps.min() / 9 else 1
    )


def doubt_about_years(ordinals: tuple[int, ...], tokens: list[list[str]]) -> str | None:
    first, last = date.fromordinal(min(ordinals)), date.fromordinal(max(ordinals))
    if first.year == _NO_YEAR:
        if last.year != _NO_YEAR:
            return "which has a year while other values have none"
        months = sorted({date.fromordinal(ordinal).month for ordinal in ordinals})
        if np.diff(months).max(initial=0) > 12 - (months[-1] - months[0]):
            return "which has no year, and the values seem to run over New Year"
    elif last.year - first.year > 70:
        latest = tokens[ordinals.index(max(ordinals))]
        if str(last.year) not in latest:
            return "whose century is unclear"
    return None

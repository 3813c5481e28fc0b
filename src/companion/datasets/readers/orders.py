"""The order of a table's rows, from columns of numbers, clock times, dates or periods."""

import datetime
import itertools
import re
from contextlib import suppress

import numpy as np

from companion.datasets.readers.cells import factorize_columns, group_rows, parse_numbers
from companion.datasets.readers.grids import Grid
from companion.datasets.readers.questions import AmbiguousInputError
from companion.sequences import MONTH_PATTERNS

DATE = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\1(\d\d){1,2}\b|[A-Z]\w+ \d+, \d{4}"
)
# Any run of separators in a date is replaced by a space before these formats are tried.
DATE_FORMATS = (
    "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m %d", "%Y %m", "%d %b %Y", "%d %b %y",
    "%d %B %Y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y",
)  # fmt: skip
TIME_FORMATS = "", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"


def sort_rows(
    grid: Grid, orders: list[int], sequence_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows sorted by sequence and order, the indices among them that follow a skipped
    period, and notes."""
    parsed = [_parse_order(grid, column, sequence_codes) for column in orders]
    keys = [key for key in parsed if key is not None]
    description = grid.describe_columns(orders)
    breaks = np.zeros(0, int)
    if not keys or len(keys) < len(parsed):
        notes = [f"Rows are in file order: {description} cannot be sorted"] * bool(orders)
        return np.argsort(sequence_codes, kind="stable"), breaks, notes
    if grid.header and [grid.headings[i] for i in orders] in (["year", "month"], ["ano", "mes"]):
        keys = [12 * keys[0] + keys[1]]
    rows = np.lexsort([*keys[::-1], sequence_codes])
    is_within = np.diff(sequence_codes[rows]) == 0
    is_tie = is_within & np.all([np.diff(key[rows]) == 0 for key in keys], axis=0)
    if is_tie.any() and (np.diff(rows)[is_within] < 0).any():
        cause = f"{grid.describe_row(rows[1:][is_tie][0])} repeats {description} in one sequence"
        cause += " (if it is several, pass id= the column of their names)"
        raise AmbiguousInputError(cause, "order", {"keep the rows' order": False})
    if len(keys) == 1 and is_within.any() and not is_tie.any():
        # In a regular series, a step of several periods skips missing observations.
        steps = np.diff(keys[0][rows])
        period = steps[is_within].min()
        is_regular = period % 1 == 0 and (steps[is_within] % period == 0).all()
        if is_regular and np.mean(steps[is_within] == period) >= 0.5:
            breaks = np.flatnonzero(is_within & (steps > period)) + 1
    return rows, breaks, [f"Skips in {description} are gaps"] * bool(len(breaks))


def _parse_order(grid: Grid, column: int, sequence_codes: np.ndarray) -> np.ndarray | None:
    """A number for each row, from numbers, clock times, dates or periods; otherwise None."""
    with suppress(ValueError):
        return parse_numbers(grid, [column], None)[:, 0].astype(float)
    codes, labels = factorize_columns(grid, [column])
    rows, is_within = group_rows(sequence_codes)
    if all(re.fullmatch(r"\d+(:\d\d){1,2}(\.\d+)?", label) for label in labels):  # a clock
        fields = (zip(label.split(":"), (3600, 60, 1), strict=False) for label in labels)
        seconds = np.array([sum(float(x) * scale for x, scale in each) for each in fields])[codes]
        is_midnight = is_within & (np.diff(seconds[rows]) < 0)
        if 4 * is_midnight.sum() <= is_within.sum():  # Otherwise the rows are unsorted.
            seconds[rows[1:]] += 86_400 * np.cumsum(is_midnight)
        return seconds
    if all(re.fullmatch(r"\d{4}\W?[QT][1-4]", label) for label in labels):  # 2020Q1
        return np.array([4 * int(label[:4]) + int(label[-1]) for label in labels])[codes]
    stems = {re.sub(r"\d+$", "", label) for label in labels}
    if len(stems) == 1 < len(labels) and not DATE.match(labels[0]):  # t1, t2, ...
        return np.array([int("0" + re.split(r"\D", label)[-1]) for label in labels])[codes]
    readings = []
    with suppress(ValueError):
        readings.append(list(map(datetime.datetime.fromisoformat, labels)))
    texts = [re.sub(r"[-./, ]+", " ", label) for label in labels]
    for date_format in map("".join, itertools.product(DATE_FORMATS, TIME_FORMATS)):
        with suppress(ValueError):
            readings.append([datetime.datetime.strptime(text, date_format) for text in texts])
    keys = [_count_periods(dates)[codes] for dates in readings]
    # Day-first and month-first readings can both be valid. One that is already sorted wins.
    ascending = [key for key in keys if (np.diff(key[rows])[is_within] >= 0).all()]
    if not ascending and len({np.argsort(key, kind="stable").tobytes() for key in keys}) > 1:
        cause = f"the dates in {grid.name} may be day-first or month-first, unlike 2020-01-31"
        raise AmbiguousInputError(cause, "order", {"keep the rows' order": False})
    if keys:
        return min(ascending or keys, key=np.ptp)
    months = [[bool(re.match(month, x, re.I)) for month in MONTH_PATTERNS] for x in labels]
    is_month = all(map(any, months)) and all(map(str.isalpha, labels))
    return np.argmax(months, axis=1)[codes] if is_month else None


def _count_periods(dates: list[datetime.datetime]) -> np.ndarray:
    """The dates in months if they are monthly, in weekdays if none is a weekend, or in days."""
    months = np.array([12 * date.year + date.month for date in dates])
    if len(set(months.tolist())) == len(dates):
        return months
    days = np.array([date.date() for date in dates], "datetime64[D]")
    if len(np.unique(days)) == len(dates) > 5 and np.is_busday(days).all():
        return np.busday_count(days[0], days)
    return np.array([(date - dates[0]) / datetime.timedelta(days=1) for date in dates])

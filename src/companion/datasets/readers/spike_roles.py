"""The layout of a table of spikes, and the role of each column: time, neuron, trial or ignored."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from companion._validation import format_value, validate_choice
from companion.datasets.readers.cells import (
    WORD_VALUES,
    combine_columns,
    factorize,
    group_rows,
    parse_numbers,
)
from companion.datasets.readers.grids import INDEX_HEADINGS, NUMBER, Column, Grid
from companion.datasets.readers.questions import HEADER_CHOICES, AmbiguousInputError

SUFFIXES = "", "s", "id", "ids", "name", "index", "idx", "number", "num", "no", "nr", "label"
NEURON_STEMS = "neuron neurone neuronio neurona unit cell cluster spikecluster sender node gid"
GROUP_STEMS = "probe shank tetrode tt electrode elec channel chan ch group area region population"
NEURON = {stem + suffix for stem in NEURON_STEMS.split() for suffix in SUFFIXES}
GROUP = {stem + suffix for stem in GROUP_STEMS.split() for suffix in SUFFIXES}
TRIAL_STEMS = "trial sweep repetition repeat rep run block epoch session episode ensaio ensayo"
TRIAL = {stem + suffix for stem in TRIAL_STEMS.split() for suffix in SUFFIXES}
TIME = {
    a + b + c for a in ("", "spike", "spk") for b in ("t", "time", "timestamp") for c in ("", "s")
}
TIME |= {"tempo", "tiempo", "zeit", "temps", "seconds"}
SAMPLE = {a + b + c for a in ("", "spike") for b in ("sample", "frame") for c in SUFFIXES}
BIN = {"bin", "timebin", "step", "timestep", "binstart", "bincenter", "bincentre"}
COUNT = {"count", "counts", "spikecount", "spikecounts", "nspikes", "spikes", "spike", "fired"}
MEASUREMENT = re.compile(r"amp|depth|quality|peak|width|snr|note|comment|waveform|pc\d")
LAYOUTS = {
    "a neuron and a time in each row": "table",
    "the times of one neuron in each column": "columns",
    "the times of one neuron in each line": "lines",
    "the times of a single neuron": "list",
    "spike counts in bins": "bins",
}
ROLES = {
    "it tells neurons apart": "neuron",
    "it tells trials apart": "trial",
    "ignore it": "ignored",
}


@dataclass(frozen=True)
class SpikeOptions:
    """The keyword arguments of `read_spikes`, and three that only the readers set."""

    layout: str | None = None
    neuron: Column | None = None
    time: Column | None = None
    roles: Mapping[Column, str] | None = None
    header: bool | None = None
    rows: str | None = None
    decimal: str | None = None
    case: str | None = None
    unit: str | None = None
    sampling_rate: float | None = None
    restarts: str | None = None
    files: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    default_layout: str | None = None  # of a file without a header
    keeps_trials: bool = False  # even if they follow each other on one clock
    allows_no_rows: bool = False  # in one of several files


@dataclass
class Roles:
    """The indices of the columns with each role. `others` have no role yet."""

    time: list[int]
    neuron: list[int]
    trial: list[int]
    others: list[int]


def is_value(cell: object) -> bool:
    """Whether `cell` is a number, a truth value or a missing value."""
    text = str(cell).lower()
    return bool(NUMBER.fullmatch(re.sub(r"(?<=\d)\s", "", text))) or text in {*WORD_VALUES, "nan"}


def detect_header(grid: Grid) -> bool:
    """Whether the first row is a header: text above numbers, or column numbers."""
    first = grid.header[:1000]
    if not first:
        return False
    head = grid.drop_blank_rows().cells[:100, :1000]
    is_text = [not is_value(cell) for cell in first]
    is_numeric = [
        any(is_value(cell) and cell != "" for cell in column) for column in head.T.tolist()
    ]
    if any(text and numeric for text, numeric in zip(is_text, is_numeric)) or all(is_text):
        # A spreadsheet's error value, or a number with its unit, is no heading.
        return not any(re.match(r"#\S+[!?]$|-?inf$|\d.* m?s$", cell, re.I) for cell in first)
    numbers = first[not first[0] :]
    if not len(head) or not all(map(str.isdecimal, numbers)) or not numbers:
        return False
    values = list(map(int, numbers))
    if values != sorted(set(values)):
        return False
    if not first[0]:
        return True
    labels = set(factorize(head)[1])
    if {label.lower() for label in labels} <= {"0", "1", "true", "false"}:
        return values[-1] > 1 or not labels & {"0", "1"}
    has_fractions = [any(re.search("[.,]", str(cell)) for cell in column) for column in head.T]
    is_range = values == list(range(len(values)))
    if is_range and len(values) > 1 and all(has_fractions):
        return True
    if values == [0] and has_fractions[0] or len(values) > 1 and (is_range or all(has_fractions)):
        cause = f"the first row of {grid.name}, {format_value(first)}, may number the columns"
        raise AmbiguousInputError(cause, "header", HEADER_CHOICES)
    return False


def find_roles(grid: Grid, options: SpikeOptions) -> Roles:
    """The roles that the options and the headings give."""
    given = {
        grid.find_column("roles", column): validate_choice("roles", role, ["time", *ROLES.values()])
        for column, role in (options.roles or {}).items()
    }
    for role, column in ("time", options.time), ("neuron", options.neuron):
        if column is None or column is False:
            continue
        if given.setdefault(grid.find_column(role, column), role) != role:
            raise ValueError(f"neuron and time must be two columns; both are {column!r}")

    def find(role: str, *heading_sets: set[str]) -> list[int]:
        found = ([i for i in grid.find_columns(names) if i not in given] for names in heading_sets)
        inferred = next(filter(None, found), [])
        explicit = [index for index in given if given[index] == role]
        is_settled = role == "time" and explicit or role == "neuron" and options.neuron is not None
        if len(inferred) > 1 and role != "trial" and not is_settled:
            cause = f"has {len(inferred)} columns for the {role}"
            raise grid.make_column_question(cause, role, inferred)
        return explicit if is_settled else sorted(explicit + inferred)

    has_lettered_neurons = {"r", "s", "t"} <= set(grid.headings)
    time_headings = TIME - {"t"} if has_lettered_neurons else TIME
    roles = Roles(
        find("time", time_headings, SAMPLE, BIN), find("neuron", NEURON), find("trial", TRIAL), []
    )
    if roles.time and not roles.neuron and options.layout != "bins" and "h" not in grid.headings:
        roles.neuron = grid.find_columns({"i", "id"})  # Brian's and NEST's headings
    assigned = {*given, *roles.time, *roles.neuron, *roles.trial}
    if grid.width > 1 and grid.header and grid.headings[0] in INDEX_HEADINGS | {"index"}:
        assigned |= {0} if is_value(grid.cells[0, 0]) else set()
    roles.others = [index for index in range(grid.width) if index not in assigned]
    return roles


def detect_layout(grid: Grid, roles: Roles, options: SpikeOptions) -> str:
    """The one layout that the headings, or else the order of the numbers, allow."""
    if options.rows:
        return "bins"
    if roles.neuron and (roles.time or len(roles.others) < 2):
        return "table"
    if not grid.header and options.default_layout:
        return options.default_layout
    texts = [i for i in roles.others if not any(map(is_value, grid.cells[:100, i].tolist()))]
    numeric = [index for index in roles.others if index not in texts]
    if roles.time:
        if texts or not numeric or set(grid.headings) & GROUP:
            return "table"
        values = parse_numbers(grid, numeric, options.decimal, allow_missing=True)
        steps = np.diff(parse_numbers(grid, roles.time, options.decimal)[:, 0].astype(float))
        steps = steps[steps > 0] if roles.trial or len(numeric) > 1 else steps
        is_regular = len(steps) > 0 and np.ptp(steps) < steps.min() / 10
        is_binary = values.max() <= 1 and len(numeric) > 1
        is_measured = any(MEASUREMENT.match(grid.headings[i]) for i in numeric if grid.header)
        is_regular = is_regular and (len(numeric) > 1 or values.min() == 0)
        is_binned = (is_regular or is_binary and _are_counts(values)) and not is_measured
        return "bins" if is_binned else "table"
    if not numeric:
        raise ValueError(
            f"{grid.name} holds no numbers; got {format_value(grid.cells[0].tolist())}"
        )
    values = parse_numbers(grid, numeric, options.decimal, allow_missing=True)
    is_counts = _are_counts(values)
    has_zero_padding = is_counts and len(values) > 1 and np.count_nonzero(values == 0) > 1
    has_names = bool(texts or roles.neuron)
    if len(numeric) == 1 and has_names:
        return "table"
    if is_counts and values.max() <= 1 and values.size > 2:
        return "bins"
    if 1 in values.shape and not has_names and not (grid.header and len(numeric) > 1):
        return "bins" if has_zero_padding and not _is_sorted(values.reshape(1, -1)) else "list"
    is_whole = (values % 1 == 0).all(axis=0)
    is_pair = len(numeric) == 2 and not has_names and not np.isnan(values).any() and is_whole.any()
    has_named_header = any(not is_value(cell) for cell in grid.header)
    if is_pair and not is_whole.all() and not has_named_header:
        return "table"
    # Headings with several stems, such as "rate" and "snr", are not those of a neuron's spikes.
    stems = {re.sub(r"\d|unnamed", "", grid.headings[i]) for i in numeric if grid.header} - {""}
    has_sorted_columns = _is_sorted(values.T if is_counts else mask_zero_padding(values.T))
    has_sorted_lines = _is_sorted(values if is_counts else mask_zero_padding(values))
    is_possible = {
        "table": is_pair or (len(numeric) < 4 and is_whole.any() and not _is_sorted(values.T)),
        "columns": not has_names and has_sorted_columns,
        "lines": has_sorted_lines and (not has_named_header or has_names and len(stems) < 2),
        "list": not has_names and not grid.header and _is_sorted(values[~np.isnan(values)][None]),
        "bins": is_counts and (has_zero_padding or not _is_sorted(values.T)),
    }
    if is_counts and has_named_header and np.count_nonzero(values == 0, axis=0).min() > 1:
        is_possible["table"] = False
    choices = {text: layout for text, layout in LAYOUTS.items() if is_possible[layout]}
    if len(choices) != 1:
        cause = f"{grid.name} has no heading that shows its layout"
        raise AmbiguousInputError(cause, "layout", choices or LAYOUTS)
    return choices.popitem()[1]


def complete_pair(grid: Grid, roles: Roles) -> None:
    """Find the time and the neuron column of a table whose headings do not name them."""
    if roles.time:
        return
    candidates = roles.others
    if len(candidates) > 1:  # The times are the only column that cannot hold names.
        labels = {i: factorize(grid.cells[:1000, i])[1] for i in candidates}
        numeric = [i for i in candidates if all(map(is_value, labels[i]))]
        fractional = [i for i in numeric if not all(map(str.isdecimal, labels[i]))]
        candidates = fractional or numeric
    if len(candidates) != 1:
        columns = candidates or range(grid.width)
        raise grid.make_column_question("has no heading for the spike times", "time", columns)
    roles.time = candidates
    roles.others = [index for index in roles.others if index not in candidates]
    if not roles.neuron and len(roles.others) == 1:
        roles.neuron = [roles.others.pop()]


def check_unnamed_times(grid: Grid, roles: Roles, times: np.ndarray, codes: np.ndarray) -> None:
    """Ask about a time column whose values go up and down within a neuron, as intervals do."""
    rows, is_within = group_rows(codes)
    steps = np.diff(times[rows])[is_within]
    if 4 * np.count_nonzero(steps < 0) > len(steps) > 3:
        cause = "has no heading for the spike times, and its numbers do not increase"
        raise grid.make_column_question(cause, "time", roles.time)


def has_label_row(grid: Grid) -> bool:
    """Whether `grid` is a row of neuron numbers, which recur, and a row of fractional times."""
    if grid.header or len(grid.cells) != 2 or np.ptp(grid.widths) or grid.width < 4:
        return False
    rows = [factorize(row)[1] for row in grid.cells]
    whole_rows = [row for row in rows if all(map(str.isdecimal, row))]
    return len(whole_rows) == 1 and 1 < len(whole_rows[0]) < grid.width


def resolve_other_columns(
    grid: Grid, roles: Roles, times: np.ndarray, options: SpikeOptions
) -> None:
    """Give a role to each other column that splits a neuron or restarts the clock, or ask."""
    for column in list(roles.others):
        heading = grid.headings[column] if grid.header else ""
        head_codes, head = factorize(grid.cells[:1000, column])
        has_fractions = any(NUMBER.fullmatch(x) and re.search("[.,]", x) for x in head)
        is_continuous = has_fractions and np.mean(np.diff(head_codes, prepend=0) != 0) >= 0.5
        is_distinct = len(head) > max(0.9 * min(len(times), 1000), 2 * (not roles.neuron))
        if heading not in GROUP and (is_continuous or is_distinct or MEASUREMENT.match(heading)):
            continue
        codes, labels = factorize(grid.cells[:, column])
        if _is_determined(codes, combine_columns(grid, roles.neuron)):
            continue  # a property of each neuron, such as its area
        if heading in GROUP:
            roles.neuron.insert(max(len(roles.neuron) - 1, 0), column)
            continue
        if roles.neuron and not has_overlap(codes, times):
            continue  # successive parts of one recording
        if roles.trial and _is_determined(codes, combine_columns(grid, roles.trial)):
            continue  # a property of each trial, such as its stimulus
        # Unit numbers can restart on another probe, but names do not.
        is_blocked = np.count_nonzero(np.diff(codes)) == len(labels) - 1
        neuron_labels = factorize(grid.cells[:, roles.neuron[-1:]])[1]
        if is_blocked and not all(map(str.isdecimal, neuron_labels)):
            roles.trial.append(column)
            continue
        raise make_role_question(grid, column, options, ROLES)


def split_at_restarts(
    grid: Grid, times: np.ndarray, neuron_codes: np.ndarray, restarts: str | None
) -> np.ndarray:
    """The trial of each row, where no column gives it: a new one when the clock restarts."""
    is_restart = np.diff(times, prepend=times[0]) < -np.ptp(times) / 2
    blocks = np.cumsum(is_restart, dtype=np.int32)
    is_mostly_sorted = 4 * np.count_nonzero(np.diff(times) < 0) <= len(times)
    # In a file that is sorted by neuron, the clock also restarts, but no neuron recurs.
    if restarts is None and is_mostly_sorted and not _is_determined(blocks, neuron_codes):
        choices = {"the rows are only unsorted": "unsorted"}
        if not _is_determined(neuron_codes, blocks) or not neuron_codes.any():
            choices = {"a new trial begins there": "trials"} | choices
        location = grid.describe_row(is_restart.argmax())
        cause = f"{location}: the clock restarts, and there is no column 'trial'"
        raise AmbiguousInputError(cause, "restarts", choices)
    return blocks if restarts == "trials" else np.zeros_like(blocks)


def make_role_question(
    grid: Grid, column: int, options: SpikeOptions, roles: Mapping[str, str]
) -> AmbiguousInputError:
    """The error that asks which of `roles` the column has."""
    key = grid.get_column_key(column)
    choices = {text: {**(options.roles or {}), key: role} for text, role in roles.items()}
    cause = f"in {grid.name}, the role of {grid.describe_columns([column])} changes the result"
    return AmbiguousInputError(cause, "roles", choices)


def has_overlap(codes: np.ndarray, times: np.ndarray) -> bool:
    """Whether the groups of `times`, in the order of their `codes`, fail to follow each other."""
    return bool((np.diff(codes[np.argsort(times, kind="stable")]) < 0).any())


def mask_zero_padding(trains: np.ndarray) -> np.ndarray:
    """`trains` [neuron, spike] with NaN for its final zeros, if any of them follows a spike.

    MATLAB pads a matrix with zeros, and a time cannot go back to 0.
    """
    is_padding = np.logical_and.accumulate(trains[:, ::-1] == 0, axis=1)[:, ::-1]
    is_padded = (is_padding[:, -1] & (trains > 0).any(axis=1)).any()
    return np.where(is_padding, np.nan, trains) if is_padded else trains


def transpose_grid(grid: Grid) -> Grid:
    """A grid with a column for each row of `grid`, whose first row may be a header."""
    cells = grid.demote_header().drop_blank_rows().cells.T
    header = list(map(str, cells[0].tolist())) if cells.dtype.kind == "T" else []
    cells = cells[bool(header) :]
    lines = np.full(len(cells), grid.header_line)
    widths = np.full(len(cells), cells.shape[1])
    return replace(grid, header=header, cells=cells, line_numbers=lines, widths=widths)


def _is_determined(codes: np.ndarray, keys: np.ndarray) -> bool:
    """Whether rows with equal `keys` have equal `codes`."""
    last_codes = np.zeros(keys.max() + 1, codes.dtype)
    last_codes[keys] = codes
    return bool((last_codes[keys] == codes).all())


def _are_counts(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and (values.dtype.kind != "f" or (values % 1 == 0).all()))


def _is_sorted(rows: np.ndarray) -> bool:
    """Whether each row is non-decreasing, with missing values only at its end."""
    return bool(((rows[:, 1:] >= rows[:, :-1]) | np.isnan(rows[:, 1:])).all())

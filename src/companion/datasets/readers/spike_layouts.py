"""From one source to its trials: one function for each layout of spikes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from companion._validation import check_size_limit, format_value
from companion.datasets.readers import spike_roles
from companion.datasets.readers.cells import (
    apply_case,
    factorize_columns,
    make_natural_key,
    parse_numbers,
)
from companion.datasets.readers.grids import Grid, make_grid, normalize_heading, reject_json
from companion.datasets.readers.questions import AmbiguousInputError
from companion.datasets.readers.recordings import Raster, SpikeTimes
from companion.datasets.readers.sources import MAX_CELLS, Content
from companion.datasets.readers.spike_roles import SAMPLE, TIME, Roles, SpikeOptions

MAX_NEURONS = 65_535
MAX_TRAINS = 5_000_000  # neurons × trials
UNIT_PATTERNS = {
    "s": "s(ec(ond)?s?)?",
    "ms": "ms(ec)?|milliseconds?",
    "us": "[uµμ]s|microseconds?",
    "samples": "(spike.?)?samples?(.?index)?",
}


def read_trials(content: Content, options: SpikeOptions) -> list[SpikeTimes | Raster]:
    """The trials in `content`. The only neuron of a file that names none has the name ""."""
    reject_json(content)
    text = content.text
    if '"' in text:  # pandas wraps an array in a cell over several lines.
        text = re.sub(r'"\[[^"]*\]"', lambda match: match[0].replace("\n", ""), text)
        content = replace(content, text=text)
    is_list = options.default_layout == "list"
    is_binary = not is_list and re.fullmatch(r"[01]{2}[01\n]*", text)
    if is_binary and len(set(map(len, text.split()))) == 1:
        content = replace(content, text="\n".join(map(",".join, text.split())))  # a bare raster
    elif options.decimal is None and options.layout is None and _may_have_decimal_commas(text):
        if not is_list or len(text.split()) == 1:
            choices = {"it separates two numbers": ".", "it is a decimal comma": ","}
            cause = f"{content.name} has a comma in {text.split(None, 1)[0]!r}"
            raise AmbiguousInputError(cause, "decimal", choices)
        options = replace(options, decimal=",")
    requested = [
        {normalize_heading(x)} for x in (options.neuron, options.time) if isinstance(x, str)
    ]
    expected = requested or [TIME | SAMPLE]
    grid = make_grid(content, lambda keys: all(keys & names for names in expected), options.decimal)
    if options.rows == "neurons":
        grid = spike_roles.transpose_grid(grid)
    has_header = spike_roles.detect_header(grid) if options.header is None else options.header
    lines = grid if has_header else grid.demote_header()
    grid = lines.drop_blank_rows()
    if not grid.cells.size:
        if grid.width > 1 and not options.allows_no_rows:
            grid.check_rows()
        names = () if grid.find_columns(spike_roles.NEURON) else ("",)
        return [SpikeTimes(names, (np.zeros(0),) * len(names), _find_unit(grid.header))]
    if options.layout in (None, "table") and spike_roles.has_label_row(grid):
        grid = spike_roles.transpose_grid(grid).demote_header()
    roles = spike_roles.find_roles(grid, options)
    first_time = str(grid.cells[0, roles.time[0]]) if roles.time else ""
    if has_lists := bool(re.match(r"\[|\d+\.\d+ \d", first_time)):
        grid = _expand_lists(grid, roles.time[0])
    if roles.time and roles.neuron and (count_columns := grid.find_columns(spike_roles.COUNT)):
        grid = _expand_counts(grid, count_columns[0], roles)
    layout = options.layout or spike_roles.detect_layout(grid, roles, options)
    if layout == "bins":
        trials: Sequence[SpikeTimes | Raster] = _read_bins(grid, roles, options)
    elif layout == "table":
        trials = _read_table(grid, roles, options, has_lists)
    else:
        trials = [_read_trains(lines if layout == "lines" else grid, roles, layout, options)]
    notes = *trials[0].notes, *grid.describe_title(), *content.notes
    return [replace(trial, notes=notes) for trial in trials]


def _may_have_decimal_commas(text: str) -> bool:
    """Whether `text` starts with increasing numbers such as 0,5, one in each line."""
    lines = text[:2000].split()[:100]
    if "," not in text[:2000] or not all(re.fullmatch(r"\d+(,\d+)?", line) for line in lines):
        return False
    values = [float(line.replace(",", ".")) for line in lines]
    return values == sorted(set(values))


def _expand_lists(grid: Grid, column: int) -> Grid:
    """One row for each item of the lists in `column`, such as "[0.1, 0.5]", and one for "[]"."""
    lists = [re.findall(r"[^\s,\[\]]+", cell) or [""] for cell in grid.cells[:, column].tolist()]
    grid = grid.select_rows(np.repeat(np.arange(len(lists)), list(map(len, lists))))
    grid.cells[:, column] = [item for items in lists for item in items]
    return grid


def _expand_counts(grid: Grid, column: int, roles: Roles) -> Grid:
    """One row for each spike of a long table of neuron, bin and count."""
    counts = parse_numbers(grid, [column], None)[:, 0]
    if counts.min() != 0 and grid.headings[roles.time[0]] not in spike_roles.BIN:
        return grid  # These may be each neuron's total.
    check_size_limit(f"the number of spikes in {grid.name}", counts.sum(), MAX_CELLS, "split it")
    roles.others = [index for index in roles.others if index != column]
    return grid.select_rows(np.repeat(np.arange(len(counts)), counts.astype(np.intp)))


def _find_unit(headings: list[str]) -> str | None:
    """The unit of time that the headings state."""
    units = {
        unit
        for unit, pattern in UNIT_PATTERNS.items()
        for heading in headings
        if re.search(rf"(?i)([(\[_]|\bin |time[ ./]|^)({pattern})[)\]\".]*$", heading)
    }
    if len(units) > 1:
        raise ValueError(f"the headings state different time units: {sorted(units)}")
    return next(iter(units), None)


def _rank_labels(codes: np.ndarray, labels: list[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Recode so that the distinct `labels` are in natural order."""
    names = tuple(sorted(set(labels), key=make_natural_key))
    ranks = {name: rank for rank, name in enumerate(names)}
    return np.array([ranks[label] for label in labels], np.int32)[codes], names


def _read_table(
    grid: Grid, roles: Roles, options: SpikeOptions, allow_missing: bool
) -> list[SpikeTimes]:
    """One spike in each row. If `allow_missing`, a row without a time only names a neuron."""
    grid.check_rows()
    has_unknown_heading = not roles.time and not all(map(spike_roles.is_value, grid.header))
    spike_roles.complete_pair(grid, roles)
    values = parse_numbers(grid, roles.time, options.decimal, allow_missing)
    times = values[:, 0].astype(float, copy=False)
    spike_roles.resolve_other_columns(grid, roles, times, options)
    codes, labels = factorize_columns(grid, roles.neuron)
    spelling = apply_case(labels, options.case, grid.name, MAX_NEURONS)
    codes, names = _rank_labels(codes, [spelling[label] for label in labels])
    trial_codes, trial_labels = factorize_columns(grid, roles.trial)
    if has_unknown_heading and not roles.trial:
        spike_roles.check_unnamed_times(grid, roles, times, codes)
    if not roles.trial:
        trial_codes = spike_roles.split_at_restarts(grid, times, codes, options.restarts)
        trial_labels = [str(i + 1) for i in range(trial_codes[-1] + 1)] if trial_codes[-1] else [""]
    trial_codes, trial_names = _rank_labels(trial_codes, trial_labels)
    notes = grid.describe_roles(
        {"Times": roles.time, "Neurons": roles.neuron, "Trials": roles.trial}
    )
    is_continuous = len(trial_names) > 1 and not options.keeps_trials
    if is_continuous and not spike_roles.has_overlap(trial_codes, times):
        notes.append("The trials follow each other on one clock, so they are one recording")
        trial_names = ("",)
    elif len(trial_names) > 1:
        check_size_limit("neurons × trials", len(names) * len(trial_names), MAX_TRAINS, "split it")
        codes = trial_codes * len(names) + codes
    if not roles.neuron and len(trial_names) == 1:
        _check_sorted(grid, times[:, None], "list")
    train_count = len(names) * len(trial_names)
    ends = np.cumsum(np.bincount(codes, minlength=train_count))[:-1]
    # NumPy sorts 16-bit keys by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(train_count)), kind="stable")
    trains = [np.sort(train[~np.isnan(train)]) for train in np.split(times[order], ends)]
    unit = _find_unit([grid.header[roles.time[0]]] if grid.header else list(grid.title[-1:]))
    return [
        SpikeTimes(
            names, tuple(trains[start : start + len(names)]), unit, trial or None, tuple(notes)
        )
        for start, trial in zip(range(0, train_count, len(names)), trial_names)
    ]


def _check_sorted(grid: Grid, values: np.ndarray, layout: str) -> None:
    """Raise ValueError if a train in `values` [row, column] goes back in time."""
    if layout == "list":
        running = np.fmax.accumulate(values.ravel()).reshape(values.shape)
    else:
        running = np.fmax.accumulate(values, axis=int(layout == "lines"))
    for row, column in np.argwhere(values < running)[:1]:
        raise ValueError(
            f"{grid.describe_row(row)}: the time goes back from {running[row, column]:g} to "
            f"{values[row, column]:g}. Expected the increasing times of one neuron in one trial, "
            "with no other column"
        )


def _read_trains(grid: Grid, roles: Roles, layout: str, options: SpikeOptions) -> SpikeTimes:
    """The times of one neuron in each line, in each column, or in the whole grid."""
    columns = sorted(roles.others + roles.time)
    name_columns = roles.neuron
    is_named = not any(map(spike_roles.is_value, grid.drop_blank_rows().cells[:, columns[0]].flat))
    if layout == "lines" and is_named:
        name_columns = [columns.pop(0)]
    if roles.trial:
        layouts = {text: x for text, x in spike_roles.LAYOUTS.items() if x in ("table", "bins")}
        raise AmbiguousInputError(f"{grid.name} has a column of trials", "layout", layouts)
    grid = grid.drop_blank_rows() if name_columns else grid
    values = parse_numbers(grid, columns, options.decimal, allow_missing=True).astype(float)
    trains = {"list": values.reshape(1, -1), "lines": values, "columns": values.T}[layout]
    if layout == "lines" and not name_columns and options.neuron is None and min(trains.shape) > 1:
        is_whole = trains[:, :2] % 1 == 0
        if is_whole[:, 0].all() and not is_whole[:, 1].any():
            choices = {"it is the number of the neuron": columns[0], "it is a spike time": False}
            cause = f"each line of {grid.name} begins with a whole number"
            raise AmbiguousInputError(cause, "neuron", choices)
    if layout != "list":
        trains[:] = spike_roles.mask_zero_padding(trains)  # `trains` is a view of `values`.
    _check_sorted(grid, values, layout)
    names = [str(index) for index in range(len(trains))]
    if layout == "list":
        names = [""]
    elif layout == "columns" and grid.header:
        names = [grid.header[index] for index in columns]
    elif name_columns:
        codes, labels = factorize_columns(grid, name_columns)
        names = [labels[code] for code in codes]
    description = next(text for text, x in spike_roles.LAYOUTS.items() if x == layout).capitalize()
    described = {description: columns, "Names": name_columns}
    notes = grid.describe_roles(described) if grid.header else [description]
    return SpikeTimes(
        _validate_names(names, grid),
        tuple(train[~np.isnan(train)] for train in trains),
        _find_unit(grid.header or list(grid.title[-1:])),
        notes=tuple(notes),
    )


def _validate_names(names: list[str], grid: Grid) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{grid.name} has two neurons named {repeated!r}; rename one")
    return tuple(names)


def _read_bins(grid: Grid, roles: Roles, options: SpikeOptions) -> list[Raster]:
    """One bin in each row, and one neuron in each column."""
    grid.check_rows()
    columns = sorted(roles.others + roles.neuron)
    has_row_names = bool(columns) and not any(map(spike_roles.is_value, grid.cells[:3, columns[0]]))
    is_wide = grid.width > len(grid.cells) + bool(grid.header)
    if options.rows is None and not roles.time and (is_wide or has_row_names):
        cause = f"{grid.name} has {len(grid.cells):,} rows and {grid.width:,} columns"
        choices = {"each row is a neuron": "neurons", "each row is a bin": "bins"}
        raise AmbiguousInputError(cause, "rows", choices)
    if not columns:
        raise ValueError(f"{grid.name} has a header, {format_value(grid.header)}, and no neuron")
    counts = parse_numbers(grid, columns, options.decimal)
    if counts.dtype.kind != "u":
        for row, column in np.argwhere((counts < 0) | (counts >= 2**32) | (counts % 1 != 0))[:1]:
            raise ValueError(
                f"{grid.describe_row(row)}: expected a spike count in "
                f"{grid.describe_columns([columns[column]])}; got {counts[row, column]:g}"
            )
        counts = counts.astype(np.min_scalar_type(int(counts.max())))
    # A neuron's counts go up and down; those of a clock or a trial number only go up.
    head = counts[:: len(counts) // 1000 + 1]
    is_ascending = (head[1:] >= head[:-1]).all(axis=0) & (head[-1] > head[0])
    for index in np.flatnonzero(is_ascending & (len(counts) > 3)):
        is_balanced = np.ptp(np.unique_counts(counts[:, index]).counts) == 0 and len(counts) > 5
        if (head[-1, index] > 1 or is_balanced) and columns[index] in roles.others:
            choices = {"it is a neuron": "neuron", "it tells trials apart": "trial"}
            choices |= {"it is the time": "time", "ignore it": "ignored"}
            raise spike_roles.make_role_question(grid, columns[index], options, choices)
    names = _validate_names([grid.header[i] if grid.header else str(i) for i in columns], grid)
    notes = grid.describe_roles({"Neurons": columns, "Times": roles.time, "Trials": roles.trial})
    clock = parse_numbers(grid, roles.time, options.decimal)[:, 0] if roles.time else np.zeros(0)
    unit = _find_unit([grid.header[index] for index in roles.time if grid.header])
    trial_codes, trial_names = factorize_columns(grid, roles.trial)
    rasters = []
    for code, trial in enumerate(trial_names):
        rows = np.flatnonzero(trial_codes == code)
        steps = np.diff(clock[rows].astype(float)) if roles.time else clock
        for step in np.flatnonzero(~(abs(steps - steps[:1]) < steps[:1] / 2))[:1]:
            raise ValueError(
                f"{grid.describe_row(rows[step + 1])}: the bins under "
                f"{grid.describe_columns(roles.time)} skip or go back; add a column 'trial' that "
                "changes there"
            )
        width = float(f"{steps.mean():.9g}") if len(steps) else None
        block = counts[rows] if roles.trial else counts
        rasters.append(Raster(block > 0, names, block, width, unit, trial or None, tuple(notes)))
    return rasters

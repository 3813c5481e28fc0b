"""The header of a table of symbols, and the role of each column: symbol, id, order or ignored."""

import re
from dataclasses import dataclass

import numpy as np

from companion.datasets.readers.cells import (
    apply_case,
    combine_columns,
    factorize,
    factorize_columns,
    group_rows,
    merge_labels,
)
from companion.datasets.readers.grids import INDEX_HEADINGS, NUMBER, Column, Grid, normalize_heading
from companion.datasets.readers.orders import DATE, sort_rows
from companion.datasets.readers.questions import HEADER_CHOICES, AmbiguousInputError
from companion.datasets.readers.residues import MAX_SEQUENCES, make_unique
from companion.sequences import MONTH_PATTERNS, find_period_columns

SYMBOL = {"state", "symbol", "value", "label", "event", "status", "sequence", "seq", "path"}
SYMBOL |= {"estado", "simbolo"}
ID_STEMS = "person subject participant individual user visitor patient animal session trial case"
ID = {stem + end for stem in ["", *ID_STEMS.split(), "sequence", "seq"] for end in ("id", "name")}
ID |= {*ID_STEMS.split(), "pid", "nome", "nombre"}
# From the most significant to the least, for tables that have several.
ORDER = (
    "year", "ano", "month", "mes", "week", "date", "fecha", "day", "dia", "hour", "timestamp",
    "eventtimestamp", "time", "tempo", "tiempo", "t", "period", "wave", "order", "ordem", "orden",
    "step", "position", "pos", "index",
)  # fmt: skip
PERIOD_STEMS = {"", "v", "x", "var", "column", *ORDER}
HEADINGS = SYMBOL | ID | set(ORDER)
LAYOUTS = {
    "one sequence in each row": "wide",
    "one sequence in each column": "columns",
    "one symbol in each row": "long",
}
DIGIT = re.compile(r".*\d")
MAX_WORD_LENGTH = 7  # A longer cell that does not recur may be a whole sequence.
MAX_LEVELS = 10  # A column with more distinct numbers, some fractional, holds measurements.


@dataclass
class Groups:
    """The `cells` of the sequences `names`, concatenated, and the `lengths` of those sequences.

    If each cell may be a whole sequence, `row_names` holds the names for that reading.
    """

    names: list[str]
    cells: np.ndarray
    lengths: list[int]
    notes: list[str]
    row_names: list[str] | None = None
    is_wide: bool = False


@dataclass
class LongRoles:
    """The indices of a long table's columns by role, and which roles are left to infer."""

    symbols: list[int]
    ids: list[int]
    orders: list[int]
    others: list[int]
    infers_id: bool
    infers_order: bool


def detect_header(grid: Grid) -> bool:
    """Whether the first row is a header. The cells of a header do not recur as symbols."""
    if not grid.header or not len(grid.cells):
        return len(set(grid.header)) == grid.width > 1 and bool(set(grid.headings) & ID)
    codes, labels = factorize(grid.cells)
    first = factorize(np.array(grid.header, "T"))
    header = [first[1][code] for code in first[0]]
    new_cells = set(header).difference(labels, [""])
    is_numeric = all(NUMBER.fullmatch(label) for label in labels if label)
    if not header[0] and len(set(header)) == grid.width > 1 and len(set(codes[:, 0])) == len(codes):
        return True
    # Concatenated files repeat their header, and that is no recurrence as a symbol.
    other_codes = np.delete(codes, grid.find_repeated_headers(), axis=0)
    known = [cell for cell in header if len(cell) > 1 and normalize_heading(cell) in HEADINGS]
    if any(cell in new_cells or labels.index(cell) not in other_codes for cell in known):
        return True
    question = AmbiguousInputError(
        f"the first row of {grid.name}, {' '.join(grid.header[:5])[:40]!r}, may be a header",
        "header",
        HEADER_CHOICES,
    )
    numbers = grid.header[not header[0].isdecimal() :]
    if len(numbers) > 1 and numbers in ([str(i + b) for i in range(len(numbers))] for b in (0, 1)):
        if 2 * len(new_cells.intersection(numbers)) < len(numbers):
            raise question
        return True
    if len(new_cells) < len(set(header) - {""}):
        return False
    if is_numeric and not any(map(NUMBER.fullmatch, header)):
        return True
    if header == ["0"] and not is_numeric:  # pandas' heading for a column without a name
        return True
    if grid.width > 1 and len(find_period_columns(header)) > grid.width // 2 and not is_numeric:
        return True
    if is_numeric or all(len(label) <= 1 for label in [*labels, *header]):
        return grid.width > 2 and len(new_cells) == grid.width
    counts = np.bincount(codes.ravel())
    if counts.min() >= 5 or (grid.width > 1 and counts.max() > 1):
        return True
    characters = set("".join(header))
    if counts.max() == 1 and 2 * len(characters - set("".join(labels))) < len(characters):
        return False  # Lines of characters do not recur, but their characters do.
    raise question


def has_uniform_columns(codes: np.ndarray) -> bool:
    """Whether the first column of `codes` [row, column] has the labels of the other columns."""
    first = np.unique(codes[:, 0])
    return bool(2 * np.isin(first, codes[:, 1:]).sum() >= len(first))


def group_cells(
    grid: Grid,
    layout: str | None,
    column: Column | list[Column] | None,
    id: Column | list[Column] | None,
    order: Column | None,
    cells: str | None,
    case: str | None,
) -> Groups:
    """Assign roles to the columns of `grid`, and collect the cells of each sequence."""
    grid = grid.drop_blank_rows() if grid.width > 1 else grid

    def find_columns(
        option: str, value: Column | list[Column] | None, known: list[int]
    ) -> list[int]:
        if value is None:
            return known
        given = value if isinstance(value, list) else [value]
        return [grid.find_column(option, each) for each in given if each is not False]

    known_orders = sorted(grid.find_columns(ORDER), key=lambda i: ORDER.index(grid.headings[i]))
    orders = find_columns("order", order, known_orders)
    ids = find_columns("id", id, [i for i in grid.find_columns(ID) if i not in orders])
    if order is None and not any(_matches_column(grid, i, DIGIT) for i in orders):
        # Under any heading, dates that vary within a sequence give its order.
        dates = [i for i in range(grid.width) if _matches_column(grid, i, DATE)]
        id_count = _count_distinct_rows(grid, ids) if dates else 0
        orders += [i for i in dates if _count_distinct_rows(grid, [*ids, i]) > id_count][:1]
    index = [0] if grid.width > 1 and grid.header and grid.headings[0] in INDEX_HEADINGS else []
    others = sorted(set(range(grid.width)).difference(ids, index, orders))
    symbols = find_columns("column", column, [i for i in grid.find_columns(SYMBOL) if i in others])
    if isinstance(column, list) and len(symbols) > 1:
        return _group_wide(grid, layout or "wide", symbols, ids or index, orders)
    if layout not in (None, "long") and column is None or not symbols:
        candidates = [i for i in others if not _is_measurement(grid, i)]
        if layout != "long" and len(candidates := candidates or others) > 1:
            columns, row_ids = _find_wide_columns(grid, layout, candidates, ids or index)
            if layout or len(columns) > 1:
                return _group_wide(grid, layout, columns, row_ids, orders)
        symbols = symbols or _find_symbol_columns(grid, candidates, orders if order is None else [])
    if len(symbols) > 1:
        raise grid.make_column_question("has several columns of symbols", "column", symbols)
    ids, orders, others = ([i for i in role if i not in symbols] for role in (ids, orders, others))
    roles = LongRoles(symbols, ids, orders, others + index, id is None, order is None)
    return _group_long(grid, roles, cells, case)


def _matches_column(grid: Grid, column: int, pattern: re.Pattern[str]) -> bool:
    """Whether the first cells of `column` all begin with `pattern`."""
    return all(pattern.match(str(cell)) for cell in grid.cells[:20, column].tolist())


def _is_measurement(grid: Grid, column: int) -> bool:
    labels = list(filter(None, factorize(grid.cells[:1000, column])[1]))
    is_numeric = len(labels) > MAX_LEVELS and all(map(NUMBER.fullmatch, labels))
    return is_numeric and any(re.search("[.,]", label) for label in labels)


def _find_symbol_columns(grid: Grid, candidates: list[int], orders: list[int]) -> list[int]:
    """The columns of a long table that may hold its symbols, where no heading says so."""
    varying = [i for i in candidates if _count_distinct_rows(grid, [i]) > 1]
    counters = [i for i in varying if _matches_column(grid, i, NUMBER) and _is_distinct(grid, [i])]
    columns = (
        [i for i in varying if i not in counters] if len(grid.cells) > MAX_LEVELS else candidates
    )
    if all(_matches_column(grid, i, DIGIT) for i in columns):
        # "Tempo" is the weather as well as the time, but a time has digits.
        weather = [i for i in grid.find_columns({"tempo", "tiempo"}) if i in orders]
        columns = columns + [i for i in weather if not _matches_column(grid, i, DIGIT)]
    return columns or candidates or list(range(grid.width))


def _find_wide_columns(
    grid: Grid, layout: str | None, others: list[int], ids: list[int]
) -> tuple[list[int], list[int]]:
    """The columns among `others` that hold one series of symbols, and the columns of names."""

    def find_series(columns: list[int]) -> list[int]:
        headings = [grid.header[i] for i in columns] if grid.header else []
        return [columns[i] for i in find_period_columns(headings)]

    codes, labels = factorize(grid.cells[:, others])
    has_names = len(np.unique(codes[:, 0])) == len(codes) > 1 and not has_uniform_columns(codes)
    series = [columns := find_series(others)]
    remainder = others
    while columns and len(series[-1]) == len(columns) and len(series) < 30:
        remainder = sorted(set(remainder).difference(series[-1]))
        series.append(find_series(remainder))
    if len(series) > 2 and layout != "columns":
        choices = {grid.describe_columns(x): list(map(grid.get_column_key, x)) for x in series[:-1]}
        raise AmbiguousInputError(f"{grid.name} has several series of periods", "column", choices)
    if not columns or len(series) > 2:  # The columns of symbols are those that share labels.
        start = int(has_names and not ids)
        distinct = {others[i]: np.unique(codes[:, i]) for i in range(start, len(others))}
        is_shared = np.bincount(np.concatenate(list(distinct.values())), minlength=len(labels)) > 1
        is_shared &= np.array(labels) != ""
        columns = [i for i, column in distinct.items() if layout or is_shared[column].any()]
    return columns, others[:1] if has_names and not ids and others[0] not in columns else ids


def _group_wide(
    grid: Grid, layout: str | None, columns: list[int], ids: list[int], orders: list[int]
) -> Groups:
    """The sequences of a table with several `columns` of symbols."""
    # "V1" or "week 1" numbers a period, but "p1" may number a sequence.
    has_periods = grid.header and find_period_columns([grid.header[i] for i in columns])
    stem = re.sub(r"\d+", "", grid.headings[columns[0]]) if has_periods else "?"
    is_series = stem in PERIOD_STEMS or re.match("|".join(MONTH_PATTERNS), stem)
    names = _list_row_names(grid, ids)
    id_headings = [grid.headings[i] for i in ids if grid.header]
    has_row_names = ids and INDEX_HEADINGS.isdisjoint(id_headings)
    # Without periods, the columns may be variables, such as each trial's stimulus and response.
    has_trials = any(heading.startswith("trial") for heading in id_headings)
    has_variables = (
        grid.header and not has_periods and (has_trials or len(ids) > 1 or len(columns) < 3)
    )
    is_wide = (is_series or has_row_names) and not has_variables and len(set(names)) == len(names)
    if layout is None and (orders or not is_wide):
        cause = f"in {grid.name}, {grid.describe_columns(columns)} may all hold symbols"
        raise AmbiguousInputError(cause, "layout", LAYOUTS)
    cells = grid.cells[:, columns]
    if layout == "columns":
        rows, breaks, notes = sort_rows(grid, orders, np.zeros(len(cells), int))
        cells = np.insert(cells[rows].astype("T"), breaks, "", axis=0).T
        names = [grid.header[i] if grid.header else str(i + 1) for i in columns]
        notes += grid.describe_roles({"One sequence in each column": columns, "Order": orders})
    else:
        notes = grid.describe_roles({"One sequence in each row": columns, "Names": ids})
    lengths = [cells.shape[1]] * len(cells)
    return Groups(make_unique(names), cells.ravel(), lengths, notes, is_wide=True)


def _list_row_names(grid: Grid, ids: list[int]) -> list[str]:
    codes, labels = factorize_columns(grid, ids)
    return [labels[code] if ids else str(row) for row, code in enumerate(codes.tolist(), 1)]


def _group_long(grid: Grid, roles: LongRoles, cells: str | None, case: str | None) -> Groups:
    """The sequences of a table with one symbol, or one whole sequence, in each row."""
    name_columns = roles.ids
    row_names = None
    # Long cells that do not recur may be whole sequences, which no other column can split.
    is_whole = cells not in (None, "symbols")
    if cells is None and any(
        len(str(x)) > MAX_WORD_LENGTH for x in grid.cells[:20, roles.symbols[0]]
    ):
        is_whole = 2 * _count_distinct_rows(grid, roles.symbols) > len(grid.cells)
    if not roles.ids and (is_whole or not roles.orders):
        labelled = [i for i in roles.others if i == 0 or not _matches_column(grid, i, NUMBER)]
        name_columns = [i for i in labelled if _is_distinct(grid, [i])][:1]
        row_names = _list_row_names(grid, name_columns)
    elif roles.ids and _is_distinct(grid, roles.ids):
        row_names = _list_row_names(grid, roles.ids)
        if roles.infers_id:  # The last id numbers the rows, as "trial" does after "subject".
            roles.others.insert(0, roles.ids[-1])
            roles.ids = roles.ids[:-1]
    codes, names = factorize_columns(grid, roles.ids)
    spelling = apply_case(names, case, grid.name, MAX_SEQUENCES)
    representatives: dict[str, str] = {}
    codes, names = merge_labels(codes, [representatives.setdefault(spelling[x], x) for x in names])
    may_split = roles.infers_id or (roles.ids and not roles.orders)
    if roles.others and may_split and not (is_whole and row_names):
        _resolve_other_columns(grid, roles, codes)
    rows, breaks, notes = sort_rows(grid, roles.orders, codes)
    lengths = np.bincount(np.concatenate([codes, codes[rows[breaks]]])).tolist()
    symbols = grid.cells[rows, roles.symbols[0]]
    if len(breaks):
        symbols = np.insert(symbols.astype("T"), breaks, "")
    if row_names:
        row_names = np.insert(np.array(row_names, object)[rows], breaks, "").tolist()
    if not roles.ids:
        names = [grid.header[roles.symbols[0]] if grid.header else "1"]
    described = {"Symbols": roles.symbols, "Names": name_columns, "Order": roles.orders}
    notes += grid.describe_roles(described) if grid.header or grid.width > 1 else []
    return Groups(names, symbols, lengths, notes, row_names)


def _resolve_other_columns(grid: Grid, roles: LongRoles, sequence_codes: np.ndarray) -> None:
    """Find an order among the other columns, and ask about one that may split a sequence."""
    rows, is_within = group_rows(sequence_codes)
    is_interleaved = (np.diff(sequence_codes) < 0).any()
    position_count = _count_distinct_rows(grid, roles.ids + roles.orders)
    splitting = []
    for column in roles.others:
        codes, labels = factorize(grid.cells[:, column])
        is_numeric = all(re.fullmatch(r"-?\d+([.,]\d+)?", label) for label in labels)
        values = np.strings.replace(labels, ",", ".").astype(float)[codes] if is_numeric else codes
        steps = np.diff(values[rows])[is_within]
        sorted_steps = np.diff(values[np.lexsort([values, sequence_codes])])[is_within]
        if not steps.any():
            continue  # a property of each sequence
        lacks_order = roles.ids and roles.infers_order and not roles.orders
        if lacks_order and is_numeric and sorted_steps.all():
            if (sorted_steps == 1).all():
                roles.orders = [column]
            elif (steps < 0).any() and (roles.infers_id or is_interleaved):
                cause = "has a column that may give the order"
                raise grid.make_column_question(cause, "order", [column], "keep the rows' order")
        elif roles.orders and position_count < len(codes):
            # It is part of the id if it tells apart the rows that have one position.
            is_key = _is_distinct(grid, [*roles.ids, *roles.orders, column])
            splitting += [column] * (is_key and len(labels) < len(codes) and roles.infers_order)
        elif roles.infers_id and not sorted_steps.all() and not _is_measurement(grid, column):
            is_blocked = is_numeric and not roles.orders and (steps >= 0).all()
            splitting += [column] * bool(not sequence_codes.any() or is_blocked)
    if splitting and roles.infers_id:
        question = grid.make_column_question(
            "has columns that may split a sequence", "id", splitting
        )
        keys = list(map(grid.get_column_key, roles.ids))
        choices = {
            f"split by {text}": [*keys, x] if keys else x for text, x in question.choices.items()
        }
        if len(splitting) > 1:
            choices["split by all of these"] = keys + list(map(grid.get_column_key, splitting))
        choices["do not split"] = keys or False
        raise AmbiguousInputError(question.cause, "id", choices)


def _count_distinct_rows(grid: Grid, columns: list[int]) -> int:
    return int(combine_columns(grid, columns).max()) + 1


def _is_distinct(grid: Grid, columns: list[int]) -> bool:
    has_empty_cell = grid.cells.dtype.kind == "T" and not grid.cells[:, columns].all()
    return not has_empty_cell and _count_distinct_rows(grid, columns) == len(grid.cells)

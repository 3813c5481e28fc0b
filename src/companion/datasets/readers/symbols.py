"""Readers of sequences of symbols."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from companion._validation import check_size_limit, format_value, validate_choice, validate_integer
from companion.datasets.readers.cells import MISSING_MARKERS, apply_case, factorize
from companion.datasets.readers.grids import (
    NUMBER,
    Column,
    Grid,
    make_grid,
    normalize_heading,
    reject_json,
)
from companion.datasets.readers.questions import HEADER_CHOICES, AmbiguousInputError
from companion.datasets.readers.residues import (
    MAX_SEQUENCES,
    detect_residue_format,
    parse_fasta,
    parse_stockholm,
)
from companion.datasets.readers.sources import MAX_CELLS, Content, Source, load_content
from companion.datasets.readers.symbol_roles import (
    ID,
    LAYOUTS,
    MAX_WORD_LENGTH,
    ORDER,
    SYMBOL,
    Groups,
    detect_header,
    group_cells,
    has_uniform_columns,
)
from companion.results import Table, Tabular, format_count
from companion.sequences import MAX_ALPHABET, as_sample, format_word, is_textual

type RawSequence = str | list[str]  # "" in a list is a missing value
MAX_LABEL_LENGTH = 30
WRAP_WIDTHS = range(40, 201)
PATH_DELIMITERS = r"\s*(?:-+>|=>|>+|→)\s*", r"\s*[,;|]\s*", r"\s*-\s*", r"\s*/\s*", r"\s+"
PERIOD_MARKERS = ".", "*", "%", "?"  # a missing period in Stata, SAS, TraMineR and Weka
LONG_RUN = re.compile(r"(\d{40}\d*+|[A-Z]{40}[A-Z]*+|[acgtun]{40}[acgtun]*+)(\n|$)")
SPELL = re.compile(r"\(([^()]+), ?(\d{1,4})\)-?")  # TraMineR's (state,duration)
CELL_CHOICES = {
    "each cell is one symbol": "symbols",
    "each cell is a sequence of characters": "sequences",
    "each cell is a path of delimited symbols": "paths",
}
SYMBOL_CHOICES = {"each word is a symbol": "words", "each character is a symbol": "characters"}
CELLS_BY_SYMBOLS = {"words": "symbols", "characters": "sequences"}
LINE_CHOICES = {"each line is a sequence": "separate", "they are one wrapped sequence": "join"}


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Tabular, Mapping[str, Sequence[str | None]]):
    """A mapping from name to sequence, which the estimators of `chains` and `proteins` take.

    A sequence is a str if every symbol is one character, and otherwise a tuple, in which None is a
    missing value. `notes` says what was understood and what was ignored.
    """

    by_name: Mapping[str, Sequence[str | None]]
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Sequence[str | None]:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def table(self) -> Table:
        """Each sequence's number of symbols, number of gaps and first symbols."""
        sample = as_sample(self)
        previews = [format_word(s or "?" for s in x[:17]) for x in self.values()]
        columns = {
            "sequence": self.keys(),
            "symbols": np.bincount(sample.origins, sample.lengths).astype(int).tolist(),
            "gaps": (np.bincount(sample.origins) - 1).tolist(),
            "begins": [text[:16] + "…" * (len(text) > 16) for text in previews],
        }
        return Table(columns, ". ".join(self.notes))


def read_sequences(
    source: Source,
    *,
    column: Column | list[Column] | None = None,
    id: Column | list[Column] | None = None,
    order: Column | None = None,
    layout: str | None = None,
    header: bool | None = None,
    cells: str | None = None,
    symbols: str | None = None,
    lines: str | None = None,
    missing: str | Iterable[str] | None = None,
    case: str | None = None,
    skip: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Sequences:
    """Read the sequences in a file or frame of any supported layout.

    Each option is inferred. Where that is impossible, `AmbiguousInputError` asks for it.

    - `column`, `id`, `order`: in a long table, the heading or index of the column of symbols, of
      sequence names and of positions. `id` may list several, and so may `column` in a wide table.
      False means that there is none;
    - `layout`: "long", "wide" (a sequence in each row) or "columns" (a sequence in each column);
    - `header`: whether the first row is one;
    - `cells`: whether a table's cells are "symbols", "sequences" of characters or "paths";
    - `symbols`: whether plain text consists of "words" or "characters";
    - `lines`: whether plain text has "separate" sequences or is one to "join";
    - `missing`: the labels that mark a missing value, such as "NA", or ``[]`` for none;
    - `case`: "upper" or "lower" if `a` and `A` are one symbol, "keep" if they are two;
    - `skip`: the number of lines of title; `sheet`: a workbook's sheet; `encoding`: a codec.

    >>> read_sequences(b"id,jan,feb,mar,age\\np1,work,,idle,31\\np2,idle,work,work,45")
    One sequence in each row: 'jan', 'feb', 'mar'. Names: 'id'. Ignored: 'age'
    sequence  symbols  gaps          begins
          p1        2     1     work ? idle
          p2        3     0  idle work work
    """
    validate_choice("layout", layout, [None, *LAYOUTS.values()])
    validate_choice("header", header, [None, True, False])
    validate_choice("cells", cells, [None, *CELL_CHOICES.values()])
    validate_choice("symbols", symbols, [None, *SYMBOL_CHOICES.values()])
    validate_choice("lines", lines, [None, *LINE_CHOICES.values()])
    content = _skip_lines(load_content(source, encoding, sheet), skip)
    name = content.name
    if symbols is None and (file_format := detect_residue_format(content.text, name)):
        parse = parse_fasta if file_format == "FASTA" else parse_stockholm
        return Sequences(parse(content.text, name), (f"Format: {file_format}", *content.notes))
    if symbols is None:
        reject_json(content)
    if (symbols, header, column, layout, cells) == (None,) * 5 and LONG_RUN.match(content.text):
        symbols = "characters"
    requested = {normalize_heading(text) for text in (column, id, order) if isinstance(text, str)}
    is_plain = (symbols or lines or skip is not None) and not requested

    def is_header(keys: set[str]) -> bool:
        if requested:
            return requested <= keys
        return not is_plain and bool(keys & SYMBOL and (len(keys) == 1 or keys & {*ID, *ORDER}))

    grid = make_grid(content, is_header, finds_title=skip is None and header is not False)
    if not grid.header and not grid.cells.size:
        raise ValueError(f"{name} is empty")
    if header is None:
        is_given = bool(requested) or name == "the frame"
        header = is_given or (skip is None and symbols is None and detect_header(grid))
    grid = grid if header else grid.demote_header()
    if grid.width == 1 and np.count_nonzero(grid.widths) > 3:
        is_double_spaced = not (grid.widths[1:] * grid.widths[:-1]).any()
        grid = grid.drop_blank_rows() if is_double_spaced else grid
    has_paths = grid.width == 1 and not is_plain and (cells or _has_paths(grid))
    is_table = header or layout or column is not None or has_paths
    is_table = is_table or not (is_plain or _is_plain_text(grid))
    markers: tuple[str, ...] = MISSING_MARKERS
    if is_table:
        if header:
            grid.check_rows(allow_short_rows=True)
        cells = cells or (symbols and CELLS_BY_SYMBOLS[symbols])
        groups = group_cells(grid, layout, column, id, order, cells, case)
        sequences = _split_cells(groups, cells, name)
        notes = groups.notes
        markers += PERIOD_MARKERS if groups.is_wide else ()
    else:
        sequences, notes = _read_lines(grid, symbols, lines)
    check_size_limit("the number of sequences", len(sequences), MAX_SEQUENCES, "split the file")
    by_name = _spell_symbols(sequences, markers, missing, case, name)
    return Sequences(by_name, (*notes, *grid.describe_title(), *content.notes))


def read_fasta(source: Source, *, encoding: str | None = None) -> dict[str, str]:
    """The sequences of a FASTA or A3M file by name, in file order.

    A name is the first word after `>`, or the whole line if first words repeat. Letters become
    capitals. The gaps of an alignment (`-`, `.`, `~`) and a final `*` are dropped.

    >>> read_fasta(b">first one\\nACG-T\\nac\\n>second\\nGGA*\\n")
    {'first': 'ACGTAC', 'second': 'GGA'}
    """
    content = load_content(source, encoding)
    return parse_fasta(content.text, content.name)


def read_stockholm(source: Source, *, encoding: str | None = None) -> dict[str, str]:
    """The sequences of one Stockholm alignment, such as a Pfam family, as `read_fasta` gives them.

    >>> read_stockholm(b"# STOCKHOLM 1.0\\nfirst AC..GT\\nsecond -CgaGT\\n//\\n")
    {'first': 'ACGT', 'second': 'CGAGT'}
    """
    content = load_content(source, encoding)
    return parse_stockholm(content.text, content.name)


def read_text(
    source: Source,
    *,
    symbols: str | None = None,
    lines: str | None = None,
    skip: int | None = None,
    case: str | None = None,
    encoding: str | None = None,
    **options: object,
) -> dict[str, str | list[str | None]]:
    """`read_sequences` for plain text, as a dict. Sequences are named "1", "2" and so on.

    >>> read_text(b"0 1 1 0 1")
    {'1': '01101'}
    >>> read_text(b"sun rain\\nrain rain sun", symbols="words", lines="separate")
    {'1': ['sun', 'rain'], '2': ['rain', 'rain', 'sun']}
    """
    options |= {"symbols": symbols, "lines": lines, "skip": skip, "case": case}
    return _convert_to_dict(read_sequences(source, encoding=encoding, **options))  # type: ignore[arg-type]


def read_column(
    source: Source,
    column: Column | None = None,
    *,
    id: Column | list[Column] | None = None,
    cells: str | None = None,
    case: str | None = None,
    encoding: str | None = None,
    **options: object,
) -> dict[str, str | list[str | None]]:
    """`read_sequences` for a table with a header, as a dict.

    If `column` is given without `id`, that column is one sequence.

    >>> read_column(b"city;sky\\nRio;sun\\nRio;fog\\nOslo;snow\\n", "sky", id="city")
    {'Rio': ['sun', 'fog'], 'Oslo': ['snow']}
    """
    id = False if id is None and column is not None else id
    options |= {"column": column, "id": id, "cells": cells, "case": case}
    sequences = read_sequences(source, encoding=encoding, **{"header": True} | options)  # type: ignore[arg-type]
    heading, symbols = next(iter(sequences.items()))
    if column is None and not options.keys() & {"header", "skip"} and len(sequences) == 1:
        if heading in set(symbols):
            raise AmbiguousInputError(
                f"the heading {heading!r} is a symbol", "header", HEADER_CHOICES
            )
        if len(symbols) > 1 and symbols[0] not in symbols[1:]:
            choices = {"it is a title above the header": 1, "it is the header": 0}
            raise AmbiguousInputError(f"{heading!r} may be a title", "skip", choices)
    return _convert_to_dict(sequences)


def _convert_to_dict(sequences: Sequences) -> dict[str, str | list[str | None]]:
    return {name: x if isinstance(x, str) else list(x) for name, x in sequences.items()}


def _skip_lines(content: Content, skip: int | None) -> Content:
    count = validate_integer("skip", skip or 0, 0, 10**9)
    if not count:
        return content
    text = "\n" * count + "".join(content.text.split("\n", count)[count:])  # keeps line numbers
    return replace(content, text=text, rows=content.rows and content.rows[count:])


def _is_plain_text(grid: Grid) -> bool:
    """Whether the cells of a grid without a header are all symbols, or blocks of them."""
    grid = grid.drop_blank_rows()
    if 1 in grid.cells.shape or _has_blocks(grid) or len(set(grid.widths.tolist())) > 1:
        is_named = grid.separator != " " and grid.width > 2 and len(grid.cells) > 2
        if not is_named:
            return True
    codes, labels = factorize(grid.cells)
    is_uniform = has_uniform_columns(codes)
    is_narrow = grid.width <= 3 and len(codes) > grid.width
    if is_uniform and is_narrow and all(map(str.isdecimal, labels)):
        cause = f"{grid.name} has {grid.width} columns of integers and no header"
        raise AmbiguousInputError(cause, "layout", LAYOUTS)
    return is_uniform or all(len(label) <= 1 and not label.isdecimal() for label in labels)


def _has_paths(grid: Grid) -> bool:
    """Whether the first lines have words that arrows or hyphens join."""
    lines = "\n".join(str(cell)[:1000] for cell in grid.cells[:20, 0].tolist())
    return bool(re.search(r"\w *([-=]*>+|→) *\w|^\w+(-\w+){2,}$", lines, re.MULTILINE))


def _has_blocks(grid: Grid) -> bool:
    """Whether the first line looks like characters that are printed in blocks of one length."""
    words = [str(cell) for cell in grid.cells[0, :100].tolist() if cell]
    is_regular = grid.separator == " " and len(set(map(len, words[:-1]))) == 1
    return is_regular and len(words[-1]) <= len(words[0]) > 1 and _is_character_run(words)


def _is_character_run(labels: Sequence[str]) -> bool:
    """Whether `labels` have only digits, only capitals or only nucleotides."""
    return bool(re.fullmatch(r"\d*|[A-Z*]*|[acgtunACGTUN]*", "".join(labels[:1000])))


def _read_lines(
    grid: Grid, symbols: str | None, lines: str | None
) -> tuple[dict[str, RawSequence], list[str]]:
    """The sequences of plain text, and notes."""
    rows: list[RawSequence]
    if symbols != "characters":
        codes, labels = factorize(grid.cells)
        # A cell may still hold several words if the text mixes separators.
        pattern = re.compile(r"[\s,;]+" if grid.width == 1 and symbols else r"\s*[,;]\s*")
        words = [[x] if NUMBER.fullmatch(x) else pattern.split(x) for x in labels]
        symbols = symbols or _detect_symbols(grid, [x for cell in words for x in cell if x])
    if symbols == "characters":
        texts = ("".join(map(str, row)) for row in grid.drop_blank_rows().cells.tolist())
        rows = ["".join(text.replace(",", "").replace(";", "").split()) for text in texts]
    elif grid.width == 1 and lines != "separate" and all(len(cell) == 1 for cell in words):
        return {"1": [labels[code] for code in codes[:, 0].tolist()]}, ["One symbol in each line"]
    else:
        rows = [[x for code in row for x in words[code]] for row in codes[grid.widths > 0].tolist()]
    if lines == "separate" or not (lines or len(rows) < 2 or _is_wrapped(rows, grid.name)):
        sequences = {str(number): row for number, row in enumerate(rows, 1)}
        return sequences, [f"One sequence of {symbols} in each line"]
    note = f"One sequence of {symbols} in {format_count(len(rows), 'line')}"
    if symbols == "characters":
        return {"1": "".join(map(str, rows))}, [note]
    return {"1": list(itertools.chain.from_iterable(map(_trim_padding, rows)))}, [note]


def _detect_symbols(grid: Grid, words: list[str]) -> str:
    """Whether plain text with these distinct `words` consists of "words" or "characters"."""
    longest = max(map(len, words), default=1)
    is_numeric = any(NUMBER.fullmatch(word) and not word.isdecimal() for word in words)
    if grid.cells.dtype.kind != "T" or longest == 1:
        return "words"
    if longest > MAX_LABEL_LENGTH or grid.cells.size == 1:
        return "characters"
    is_recurring = 2 * len(words) <= np.count_nonzero(grid.widths)
    is_list = is_recurring and (longest < 3 or not _is_character_run(words))
    is_spaced = any(re.fullmatch(r"\S( \S)+", word) for word in words)
    if not is_spaced and (is_numeric or (not _has_blocks(grid) if grid.width > 1 else is_list)):
        return "words"
    cause = f"in {grid.name}, {format_value(words[:3])} may be words or runs of symbols"
    raise AmbiguousInputError(cause, "symbols", SYMBOL_CHOICES)


def _is_wrapped(rows: list[RawSequence], name: str) -> bool:
    """Whether `rows` are one wrapped sequence, whose lines but the last have one width."""
    *widths, last = (len(_trim_padding(row)) for row in rows)
    is_wrapped = len(set(widths)) == 1 and last < widths[0]
    is_text = isinstance(rows[0], str)
    if is_wrapped and len(widths) > 1 and is_textual(rows[0]):
        line_width = widths[0] if is_text else 2 * widths[0] - 1
        if line_width in WRAP_WIDTHS:
            return True
    if is_text and (max(widths) < WRAP_WIDTHS.stop or len({*widths, last}) < 3):
        is_wrapped = is_wrapped or [*widths, last].count(max(widths)) > 1
    if is_wrapped:
        raise AmbiguousInputError(f"{name} has {len(rows):,} lines", "lines", LINE_CHOICES)
    return False


def _trim_padding(sequence: RawSequence) -> RawSequence:
    end = len(sequence)
    while end and not sequence[end - 1]:
        end -= 1
    return sequence[:end]


def _split_cells(groups: Groups, cells: str | None, name: str) -> dict[str, RawSequence]:
    """The sequences of a table, whose cells are symbols or whole sequences."""
    codes, labels = factorize(groups.cells)
    paths = _parse_lists(labels) if groups.row_names and cells != "symbols" else None
    cells = "paths" if paths else cells
    if cells in ("sequences", "paths") and groups.row_names is None:
        if max(groups.lengths) > 1 and len(groups.names) > 1:
            raise ValueError(f"{name} has several rows for one id, so cells must be 'symbols'")
        groups.row_names = [str(number) for number in range(1, len(codes) + 1)]
    texts = [label for label in labels if not NUMBER.fullmatch(label)]
    delimiter = (
        _find_delimiter(labels, 1) if cells == "paths" else _find_delimiter(texts, len(labels) / 3)
    )
    if cells is None and groups.row_names is not None:
        cells = _classify_cells(labels, len(codes), delimiter, name)
    if cells in (None, "symbols"):
        symbols = np.array(labels, object)[codes].tolist()
        bounds = itertools.pairwise([0, *itertools.accumulate(groups.lengths)])
        return {key: symbols[start:end] for key, (start, end) in zip(groups.names, bounds)}
    groups.notes.append(f"Each cell is a {'path' if cells == 'paths' else 'sequence'}")
    rows: Sequence[RawSequence] = paths or [
        "".join(x.split()) if cells == "sequences" else re.split(delimiter or "\n", x)
        for x in labels
    ]
    return {key: rows[code] for key, code in zip(groups.row_names or (), codes) if key}


def _parse_lists(labels: list[str]) -> list[list[str]] | None:
    """The symbols in each label, if all are Python lists or all are spells, as in (A,2)-(B,3)."""
    if all(re.fullmatch(r"(?s)\[.*\]|", label) for label in labels):
        item = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")
        return [list(map("".join, item.findall(label[1:-1]))) for label in labels]
    if any(SPELL.sub("", label) for label in labels):
        return None
    spells = [[(state, int(count)) for state, count in SPELL.findall(x)] for x in labels]
    symbol_count = sum(count for row in spells for _, count in row)
    check_size_limit("the total duration of the spells", symbol_count, MAX_CELLS, "split the file")
    return [[state for state, count in row for _ in range(count)] for row in spells]


def _find_delimiter(labels: list[str], min_count: float) -> str | None:
    """The first of `PATH_DELIMITERS` that occurs inside at least `min_count` labels."""
    for delimiter in PATH_DELIMITERS:
        pattern = re.compile(rf"\S{delimiter}\S")
        if sum(bool(pattern.search(label)) for label in labels) >= min_count:
            return delimiter
    return None


def _classify_cells(labels: list[str], cell_count: int, delimiter: str | None, name: str) -> str:
    """Whether cells with these distinct `labels` are "symbols", "sequences" or "paths"."""
    longest = max(map(len, labels))
    is_recurring = 2 * len(labels) <= cell_count
    if delimiter:
        paths = [re.split(delimiter, label) for label in labels]
        if delimiter == PATH_DELIMITERS[0] or any(len(set(path)) < len(path) - 1 for path in paths):
            return "paths"
        if not is_recurring and any(len(set(path)) < len(path) for path in paths):
            return "paths"
    elif longest > MAX_LABEL_LENGTH and _is_character_run(labels):
        return "sequences"
    is_run = longest > 3 and _is_character_run(labels) and len(set("".join(labels))) < len(labels)
    if not is_run and (is_recurring or (longest <= MAX_WORD_LENGTH and not delimiter)):
        return "symbols"
    cause = f"in {name}, cells such as {format_value(max(labels, key=len))} may be whole sequences"
    raise AmbiguousInputError(cause, "cells", CELL_CHOICES)


def _spell_symbols(
    sequences: dict[str, RawSequence],
    markers: Iterable[str],
    missing: str | Iterable[str] | None,
    case: str | None,
    name: str,
) -> dict[str, Sequence[str | None]]:
    """Apply `missing` and `case`. Without `missing`, a label among `markers` raises a question.

    Missing values at the end of a sequence are padding.
    """
    labels: set[str] = set().union(*sequences.values())
    if missing is None and (markers := [text for text in markers if text in labels]):
        choices = {"it is a missing value": markers, "it is a symbol": []}
        raise AmbiguousInputError(f"{name} holds {', '.join(markers)}", "missing", choices)
    gaps = {"", *([missing] if isinstance(missing, str) else map(str, missing or ()))}
    if not labels - gaps:
        raise ValueError(f"{name} holds no symbols")
    spelling = apply_case(labels - gaps, case, name, MAX_ALPHABET)
    is_unchanged = spelling.keys() == labels and case not in ("upper", "lower")
    if not is_unchanged:
        sequences = {
            key: _trim_padding([spelling.get(label, "") for label in sequence])
            for key, sequence in sequences.items()
        }
    is_textual = all(len(label) == 1 for label in spelling.values())
    if is_textual and (is_unchanged or all(map(all, sequences.values()))):
        return {key: x if isinstance(x, str) else "".join(x) for key, x in sequences.items()}
    return {key: tuple(label or None for label in x) for key, x in sequences.items()}

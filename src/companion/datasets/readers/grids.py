"""From text or rows to a rectangular grid of cells: the separator, the title and the first row."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import multimode

import numpy as np

from companion._validation import check_size_limit, format_value, validate_integer
from companion.datasets.readers.questions import AmbiguousInputError
from companion.datasets.readers.sources import MAX_CELLS, Content

type Column = str | int  # a heading, or an index from 0
type HeaderTest = Callable[[set[str]], bool]  # whether these normalised cells are the header
HEAD_LINES = 100  # The separator and the header are inferred from this many non-blank lines.
CHUNK_SIZE = 1 << 16
INDEX_HEADINGS = {"", "unnamed0"}  # what pandas and R write above the row names
TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?")
COMMENT = re.compile(r"[#%]( |$)|#[#=]|sep=.$")


@lru_cache(maxsize=4096)
def normalize_heading(heading: str) -> str:
    """A heading without case, accents, punctuation or unit: "Spike_Time (ms)" is "spiketime"."""
    bare = re.sub(r"[(\[].*|[ _.](in )?[mµu]?s(ec)?\.?$", "", heading.casefold())
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", bare))


@dataclass(frozen=True)
class Grid:
    """The `cells` [row, column] of a table, as text or numbers, below its `header`.

    The header is the first row until `demote_header` returns that row to the cells. Short rows
    are padded with empty cells, and `widths` [row] holds their original lengths. `line_numbers`
    [row] locates each row in the source, and `title` lists the lines above the table.
    """

    name: str
    header: list[str]
    cells: np.ndarray
    line_numbers: np.ndarray
    widths: np.ndarray
    separator: str = ""
    title: tuple[str, ...] = ()
    header_line: int = 1

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @property
    def headings(self) -> list[str]:
        """The normalised header."""
        return list(map(normalize_heading, self.header))

    def demote_header(self) -> Grid:
        """This grid without a header: its first row is data."""
        if not self.header:
            return self
        is_digits = all(len(cell) == 1 and cell.isdecimal() for cell in self.header)
        cells = self.cells if is_digits else self.cells.astype("T", copy=False)
        return replace(
            self,
            header=[],
            cells=np.concatenate([np.array([self.header], cells.dtype), cells]),
            line_numbers=np.insert(self.line_numbers, 0, self.header_line),
            widths=np.insert(self.widths, 0, len(trim_row(self.header))),
        )

    def select_rows(self, rows: np.ndarray) -> Grid:
        """The grid of the rows that the index or mask `rows` selects."""
        lines = self.line_numbers[rows]
        return replace(self, cells=self.cells[rows], line_numbers=lines, widths=self.widths[rows])

    def drop_blank_rows(self) -> Grid:
        return self if self.widths.all() else self.select_rows(self.widths > 0)

    def describe_row(self, row: int | np.integer) -> str:
        return f"{self.name}, line {self.line_numbers[row]}"

    def describe_columns(self, columns: Iterable[int]) -> str:
        header = self.header or [""] * self.width
        labels = [repr(header[i]) if header[i] else f"column {i}" for i in columns]
        return ", ".join(labels if len(labels) < 9 else [*labels[:4], "…", labels[-1]])

    def describe_roles(self, roles: dict[str, list[int]]) -> list[str]:
        """One note for each role that has columns, and one for the columns that have no role."""
        ignored = sorted(set(range(self.width)).difference(*roles.values()))
        roles = roles | {"Ignored": ignored}
        return [f"{role}: {self.describe_columns(found)}" for role, found in roles.items() if found]

    def describe_title(self) -> list[str]:
        return [f"Skipped: {format_value(line)}" for line in self.title[:3]]

    def find_columns(self, names: Collection[str]) -> list[int]:
        """The indices of the columns whose normalised heading is in `names`."""
        return [index for index, heading in enumerate(self.headings) if heading in names]

    def find_column(self, option: str, column: Column) -> int:
        """The index of `column`, which is the value of the argument `option`."""
        if not isinstance(column, str):
            return validate_integer(option, column, 0, self.width - 1)
        exact = [index for index, heading in enumerate(self.header) if heading == column]
        found = exact or self.find_columns({normalize_heading(column)})
        if len(found) != 1:
            cause = f"has {len(found) or 'no'} columns named {column!r}"
            if option == "roles":
                raise ValueError(f"{self.name} {cause}; use a column's index in roles")
            raise self.make_column_question(cause, option, found or range(self.width))
        return found[0]

    def get_column_key(self, index: int) -> Column:
        """The heading of a column if no other has it, and otherwise its index."""
        heading = self.header[index] if self.header else ""
        return heading if heading and self.header.count(heading) == 1 else index

    def make_column_question(
        self, cause: str, option: str, columns: Iterable[int], none_label: str = ""
    ) -> AmbiguousInputError:
        """The error that asks for one of `columns`, or for False if `none_label` is given."""
        choices: dict[str, object] = {}
        for index in itertools.islice(columns, 30):
            example = ", ".join(map(str, self.cells[:3, index].tolist()))[:30]
            label = f"{self.describe_columns([index])}: {example}…"
            choices[label] = self.get_column_key(index)
        choices |= {none_label: False} if none_label else {}
        return AmbiguousInputError(f"{self.name} {cause}", option, choices)

    def find_repeated_headers(self) -> np.ndarray:
        """The indices of the rows that equal the header."""
        if self.width < 2 or self.cells.dtype.kind != "T" or NUMBER.fullmatch(self.header[-1]):
            return np.zeros(0, int)
        rows = np.flatnonzero(self.cells[:, -1] == self.header[-1])
        return rows[(self.cells[rows] == self.header).all(axis=1)]

    def check_rows(self, allow_short_rows: bool = False) -> None:
        """Raise ValueError for no rows, a row of another width, a second header or totals."""
        if not len(self.cells):
            raise ValueError(f"{self.name} has a header, {format_value(self.header)}, and no rows")
        width = len(trim_row(self.header)) or self.widths[0]
        is_invalid = (self.widths > 0) & (self.widths < width) & (not allow_short_rows)
        if self.width > width:
            is_invalid |= (self.cells[:, width:] != "").any(axis=1)
        for row in np.flatnonzero(is_invalid)[:1]:
            raise ValueError(
                f"{self.describe_row(row)} has {self.widths[row]} cells; expected {width}. Look "
                "for a missing or extra separator, an unquoted decimal comma or a note"
            )
        if self.header and self.width > 1 and self.cells.dtype.kind == "T":
            if self.width > 2 and not self.header[0] and len(set(self.header[1:])) == 1:
                raise ValueError(f"{self.describe_row(0)} is a second row of headings; keep one")
            for row in self.find_repeated_headers()[:1]:
                location = self.describe_row(row)
                raise ValueError(f"{location} repeats the header; keep one table a file")
            if re.fullmatch(r"([(\[][^\n]+[)\]]\n?)+", "\n".join(self.cells[0])) and (
                np.count_nonzero(self.cells[:, -1] == self.cells[0, -1]) == 1
            ):
                raise ValueError(f"{self.describe_row(0)} is a row of units; remove it")
            label = next(filter(None, self.cells[-1]), "")
            if TOTAL.fullmatch(label) and np.count_nonzero(self.cells == label) == 1:
                raise ValueError(f"{self.describe_row(-1)} is a row of totals; remove it")


def trim_row(row: Sequence[str]) -> list[str]:
    """The stripped cells of `row`, without the empty ones at its end."""
    cells = list(map(str.strip, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def reject_json(content: Content) -> None:
    """Raise ValueError if the text of `content` is JSON, or nested lists as Python prints them."""
    if re.match(r"""\s*(\[\s*)?\{\s*["'].*["']\s*:|\s*\[\s*\[\s*[-\d"']""", content.text[:200]):
        raise ValueError(
            f"{content.name} holds JSON or nested lists; save it as CSV, or load it with json.load "
            "or pandas.read_json and pass that object to the estimator"
        )


def make_grid(
    content: Content, is_header: HeaderTest, decimal: str | None = None, finds_title: bool = True
) -> Grid:
    """Split `content` into cells. The table starts at the widest row that passes `is_header`, or
    else below the comments and, if `finds_title`, the title. `decimal` is the decimal mark."""
    if (array := content.array) is not None:
        widths = np.full(len(array), array.shape[1])
        return Grid(content.name, [], array, np.arange(1, len(array) + 1), widths)
    separator = ""
    if content.rows is not None:
        filled = ((index, row) for index, row in enumerate(content.rows) if any(row))
        head = dict(itertools.islice(filled, HEAD_LINES))
    else:
        lines = enumerate(_iterate_lines(content.text))
        filled_lines = ((index, line[:20_000]) for index, line in lines if line.strip("\t;, \n"))
        head_lines = dict(itertools.islice(filled_lines, HEAD_LINES))
        separator = _detect_separator(list(head_lines.values()), is_header, decimal)
        head = {index: _split_line(line, separator) for index, line in head_lines.items()}
    if not head:
        return Grid(content.name, [], np.empty((0, 1), "T"), np.empty(0, int), np.empty(0, int))
    start, header = _find_first_row(head, is_header, separator, finds_title)
    title = tuple(" ".join(trim_row(row)) for index, row in head.items() if index < start)
    if content.rows is not None:
        cells, widths = _stack_rows(content.rows[start + 1 :], content.name)
    else:
        text = content.text if content.text.endswith("\n") else content.text + "\n"
        *_, first_line, body = text.split("\n", start + 1)
        if len(first_line) >= 20_000:
            header = _split_line(first_line, separator)
        cells, widths = _split_body(body, separator, content.name, start + 1)
    header = trim_row(header)
    width = cells.shape[1]
    while width > len(header) and cells.dtype.kind == "T" and not cells[:, width - 1].any():
        width -= 1
    if width < len(header):
        padding = np.zeros((len(cells), len(header) - width), "T")
        cells = np.hstack([cells.astype("T"), padding])
        width = len(header)
    header += [""] * (width - len(header))
    rows = np.flatnonzero(widths >= 0)[: len(np.trim_zeros(widths[widths >= 0], "b"))]
    if len(rows) < len(cells):
        cells = cells[rows]
    cells = cells[:, :width]
    return Grid(
        content.name, header, cells, rows + start + 2, widths[rows], separator, title, start + 1
    )


def _iterate_lines(text: str) -> Iterator[str]:
    """The lines of `text`, split in chunks so that a large text is not copied at once."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + CHUNK_SIZE) + 1 or len(text)
        yield from text[start:end].removesuffix("\n").split("\n")
        start = end


def _split_line(line: str, separator: str) -> list[str]:
    if not separator:
        return [re.sub(r'^"(.*)"$', lambda match: match[1].replace('""', '"'), line.strip())]
    if separator == " ":  # A unit, as in "time (ms)", belongs to the word before it.
        line = re.sub(r"(?<=\w) (?=[(\[]\w+[)\]])", "", line)
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    return next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))


def _detect_separator(lines: list[str], is_header: HeaderTest, decimal: str | None) -> str:
    """A tab, semicolon, comma, bar or space, or "" for a single column."""
    lines = [re.sub(r'"[^"]*"', "x", line).strip(" ") for line in lines if not COMMENT.match(line)]
    tail = lines[len(lines) // 2 :]  # The last lines decide, since a title may differ.
    words = [line.split() for line in tail]
    word_counts = set(map(len, words)) or {0}
    is_numeric = all(NUMBER.fullmatch(word) for line in words for word in line)
    text_lines = [line for line in lines if re.search(r"[^\W\deE]", line)]
    rows = (re.split("[\t;,]", line) for line in dict.fromkeys(lines[:-1]))
    headers = [cells for cells in rows if is_header(set(map(normalize_heading, cells)))]
    if headers and max(map(len, headers)) == 1:  # Labels in one column may contain separators.
        return " " if is_numeric and max(word_counts) > 1 else ""
    has_decimal_commas = (
        is_numeric
        and not (text_lines and text_lines[-1].count(",") == max(x.count(",") for x in tail))
        and not any(re.search(r",\d*[.,]|\.\d*,", line) for line in tail)
        and (decimal == "," or text_lines or max(word_counts) > 1)
    )
    has_spaced_header = not headers and any(
        {len(line.split())} == word_counts and is_header(set(map(normalize_heading, line.split())))
        for line in set(lines[:-1])
    )
    for separator in "\t;" if has_decimal_commas or has_spaced_header else "\t;,":
        if tail and 2 * sum(separator in line for line in tail) >= len(tail):
            return separator
    has_bars = len({line.count("|") for line in lines}) == 1 < len(lines) and "|" in lines[0]
    if has_bars and set(lines[0].split("|")).isdisjoint("|".join(lines[1:]).split("|")):
        return "|"
    # Spaces separate unless they may belong to the labels of one column, as in "light rain".
    is_short = all(len(word) == 1 for line in words for word in line)
    is_regular = len({len(line.split()) for line in lines[1:]}) <= 1
    has_labels = re.fullmatch(r"([^\W\d]{2,}\s)+", "\n".join([*tail, ""])) and max(word_counts) < 4
    if any(re.search(r"\w ([-=]*>+|→) \w", line) for line in tail) or (
        has_labels and not has_spaced_header and 2 * len(set(lines[1:])) < len(lines)
    ):
        return ""
    if is_numeric or is_short or is_regular or has_spaced_header or max(word_counts) > 4:
        return " " * any(" " in line for line in lines if line in tail or line not in text_lines)
    return ""


def _find_first_row(
    head: dict[int, list[str]], is_header: HeaderTest, separator: str, finds_title: bool
) -> tuple[int, list[str]]:
    """The index of the table's first row among the `head` rows, and its cells."""
    comments = {index for index, row in head.items() if COMMENT.match(separator.join(row[:2]))}
    rows = {index: trim_row(row) for index, row in head.items()}
    for index in comments:  # NumPy writes its header as a comment.
        first = rows[index][0].lstrip("#% ")
        rows[index] = [first] * (bool(first) or separator != " ") + rows[index][1:]
    data = [index for index in head if index not in comments] or list(head)
    width = max(multimode(len(rows[index]) for index in data[-20:]))
    headers = [
        index
        for index, row in rows.items()
        if is_header(set(map(normalize_heading, row)))
        and (len(row) == width or index not in comments)
        and (separator != " " or width - 1 <= len(row) <= width)
        and (len(row) > 1 or width <= 2)
    ]
    if headers:
        start = max(headers, key=lambda index: len(rows[index]))
    else:
        table = [rows[index] for index in data]
        start = data[_count_title_rows(table, width, separator) if finds_title else 0]
        is_numeric = separator.strip(" ") and all(map(NUMBER.fullmatch, rows[start]))
        if is_numeric and start - 1 in comments and len(rows[start - 1]) == width:
            start -= 1
    below = [rows[index] for index in data if index > start]
    return start, [""] * (separator in " \t" and _lacks_corner(rows[start], below)) + rows[start]


def _lacks_corner(header: list[str], rows: list[list[str]]) -> bool:
    """Whether `header` has no cell above the row names, as R's write.table saves it."""
    if len(rows) < 2 or any(len(row) != len(header) + 1 for row in rows):
        return False
    row_names = {row[0] for row in rows}
    is_text = {not NUMBER.fullmatch(cell) for cell in header}
    if any(map(NUMBER.fullmatch, row_names)):
        return is_text == {True} and rows[0][0] + rows[1][0] in ("01", "12")
    is_new = is_text == {False} or set(header).isdisjoint(itertools.chain(*rows))
    return len(row_names) == len(rows) and len(is_text) == 1 and is_new


def _count_title_rows(rows: list[list[str]], width: int, separator: str) -> int:
    """The number of leading `rows` of words that do not fit a table of `width` columns."""
    has_numbers = separator == " " and all(map(NUMBER.fullmatch, rows[-1]))
    has_names = not NUMBER.fullmatch("".join(rows[-1][:1]))
    for count, row in enumerate(rows[:-1]):
        is_narrow = len(row) == 1 < width or 2 * len(row) < width
        is_unrelated = is_narrow and set(row).isdisjoint(itertools.chain(*rows[count + 1 :]))
        has_words = any(
            re.search(r"[^\W\d]{2}", cell) for cell in row[has_names and len(row) > 1 :]
        )
        if not (has_words and (is_unrelated or has_numbers and len(row) != width)):
            return count
    return len(rows) - 1


def _split_body(body: str, separator: str, name: str, offset: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells [line, column] of `body` and each line's width: 0 if blank, -1 if a comment."""
    if len(body) > MAX_CELLS:
        cell_count = body.count("\n") + (body.count(separator) if separator.strip(" ") else 0)
        check_size_limit(f"the number of cells in {name}", cell_count, MAX_CELLS, "split the file")
    if len(body) > CHUNK_SIZE and (cells := _split_rectangular(body, separator)) is not None:
        is_filled = cells.any(axis=1) if cells.dtype.kind == "T" else np.ones(len(cells), bool)
        return cells, np.int32(cells.shape[1]) * is_filled
    lines = _iterate_lines(body)
    if not separator or '"' not in body:
        return _stack_rows((_split_line(line, separator) for line in lines), name)
    terminated = (line.strip(" ") + "\n" for line in lines)
    reader = csv.reader(terminated, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return _stack_rows(reader, name)
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {offset + reader.line_num}: a quotation mark is not closed, or a cell "
            f"is too long ({error})"
        ) from None


def _split_rectangular(body: str, separator: str) -> np.ndarray | None:
    """The cells [line, column] of `body` by NumPy, or None if its lines are irregular."""
    line_length = body.index("\n") + 1
    is_digits = re.match(rf"(\d[{separator}])*\d\n" if separator else r"\d\n", body)
    if is_digits and body.isascii() and len(body) % line_length == 0:
        # Each cell may be one digit and its terminator. Subtracting that pair for "0" gives the
        # digit's value, and any other pair gives more than 9.
        pairs = np.frombuffer(body.encode(), "<u2").reshape(-1, line_length // 2)
        digits = pairs - (pairs[0] & 0xFF00 | ord("0"))
        if digits.max() <= 9:
            return digits.astype(np.uint8)
    if "# " in body or ' "' in body:
        return None
    delimiter = {" ": None, "": "\0"}.get(separator, separator)
    try:
        text_lines = filter(str.strip, _iterate_lines(body))
        cells = np.loadtxt(text_lines, "T", None, delimiter, ndmin=2, quotechar='"')
    except ValueError:
        return None
    if delimiter and " " in body:
        for column in cells.T:
            column[:] = np.strings.strip(column)
    return cells if len(cells) == body.count("\n") else None


def _stack_rows(rows: Iterable[list[str]], name: str) -> tuple[np.ndarray, np.ndarray]:
    """Pad `rows` to one width. Return them with their widths: 0 if blank, -1 if a comment."""
    blocks = [np.empty(0, "T")]
    widths: list[int] = []
    for batch in itertools.batched(rows, CHUNK_SIZE, strict=False):
        cells: list[str] = []
        for row in batch:
            if not any(map(str.strip, row)):
                widths.append(0)
            elif row[0].startswith("# "):
                widths.append(-1)
            else:
                widths.append(len(row))
                cells += map(str.strip, row)
        blocks.append(np.array(cells, "T"))
    shape = len(widths), max([1, *widths])
    check_size_limit(f"the number of cells in {name}", shape[0] * shape[1], MAX_CELLS, "split it")
    padded = np.zeros(shape, "T")
    lengths = np.array(widths, np.int32)
    padded[np.arange(shape[1]) < lengths[:, None]] = np.concatenate(blocks)
    return padded, lengths

"""How results show themselves: as text anywhere, and as a picture or a table in a notebook."""

import csv
import html
import io
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Protocol

import numpy as np

__all__ = ["Table"]

MAX_DISPLAY_ROWS = 60
# Text that pandas or a spreadsheet converts to a number, date, boolean or missing value.
CONVERTIBLE_TEXT = re.compile(
    r"\W*\d.*|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d.*"
    r"|\W*(n/?a|nan|null|none|inf(inity)?|true|false)\W*",
    re.IGNORECASE,
)


class Verbatim(str):
    """A table cell, such as the context 0010, that must still be text after a CSV round trip."""

    __slots__ = ()


class ReadOnlyDict[K, V](dict[K, V]):
    """A dict that raises TypeError on mutation. Unlike a mapping proxy, it can be pickled."""

    def _reject_mutation(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("results are immutable; modify a copy made with dict()")

    __setitem__ = __delitem__ = __ior__ = _reject_mutation
    clear = pop = popitem = setdefault = update = _reject_mutation

    def __reduce__(self) -> tuple[object, ...]:
        return freeze_value, (dict(self),)


def freeze_value(value: object) -> object:
    """Return `value` with its arrays and dicts read-only. Arrays are views, not copies."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.view()
        value.setflags(write=False)
    elif type(value) is dict:
        return ReadOnlyDict({key: freeze_value(item) for key, item in value.items()})
    elif type(value) is tuple:
        try:
            hash(value)  # a hashable tuple holds no array or dict at any depth
        except TypeError:
            return tuple(map(freeze_value, value))
    return value


class Immutable:
    """Base of frozen dataclasses whose arrays and dicts are read-only, after unpickling too."""

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: Mapping[str, object]) -> None:
        vars(self).update({name: freeze_value(value) for name, value in state.items()})


class Displayable(Protocol):
    def _repr_mimebundle_(self) -> Mapping[str, object]: ...


class Drawable(Immutable):
    """A result that a notebook shows as its ``figure()``."""

    def figure(self) -> Displayable:
        raise NotImplementedError

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        return {**self.figure()._repr_mimebundle_(), "text/plain": repr(self)}


class Tabular(Immutable):
    """A result that shows itself as its ``table()``."""

    def table(self) -> Table:
        raise NotImplementedError

    def _preview(self) -> Table:
        return self.table()

    def __repr__(self) -> str:
        return repr(self._preview())

    def _repr_html_(self) -> str:
        return self._preview()._repr_html_()


def format_cell(value: object) -> str:
    """A table cell as text. Floats keep four significant digits; None and NaN become a dash."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return "–"
        return (
            f"{value:,.1f}"
            if 1000 <= abs(float(value)) < 1e9
            else f"{value:.4g}".replace("inf", "∞")
        )
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    return "–" if value is None else str(value)


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_method(method: str, settings: Mapping[str, object]) -> str:
    return ", ".join(
        [method, *(f"{name} {format_cell(value)}" for name, value in settings.items())]
    )


class Table:
    """Named columns of equal length. ``table[name]`` is a column; iterating gives rows as dicts.

    >>> Table({"context": ["0", "1"], "count": [7, 3]})
    context  count
          0      7
          1      3
    """

    def __init__(self, columns: Mapping[str, Iterable[Any]], caption: str = "") -> None:
        self.columns = ReadOnlyDict({name: tuple(values) for name, values in columns.items()})
        self.caption = caption
        lengths = {name: len(values) for name, values in self.columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"columns must have one length; got {lengths}")

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, Any]], caption: str = "") -> Table:
        """A table from one dict for each row."""
        names = rows[0] if rows else ()
        return cls({name: [row[name] for row in rows] for name in names}, caption)

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def __getitem__(self, name: str) -> tuple[Any, ...]:
        return self.columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row)) for row in zip(*self.columns.values()))

    def head(self, rows: int) -> Table:
        return Table({name: values[:rows] for name, values in self.columns.items()}, self.caption)

    def to_csv(self, path: str | Path | None = None) -> str:
        """The table as CSV, also written to `path` if given.

        Text that a spreadsheet would run as a formula gets a leading apostrophe. So does a context
        that would be read as a number, a date or a missing value: ``'0010``, ``'NA``.
        """

        def escape_cell(cell: object) -> object:
            is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r"))
            is_convertible = isinstance(cell, Verbatim) and CONVERTIBLE_TEXT.fullmatch(cell)
            return f"'{cell}" if is_formula or is_convertible else cell

        text = io.StringIO()
        rows = [self.columns, *zip(*self.columns.values())]
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
            map(escape_cell, row) for row in rows
        )
        if path is not None:
            Path(path).write_text(text.getvalue(), encoding="utf-8-sig", newline="")
        return text.getvalue()

    def _format_columns(self) -> tuple[list[list[str]], str]:
        columns = [
            [name, *map(format_cell, cells[:MAX_DISPLAY_ROWS])]
            for name, cells in self.columns.items()
        ]
        truncation = (
            f" (first {MAX_DISPLAY_ROWS} of {len(self):,} rows)"
            if len(self) > MAX_DISPLAY_ROWS
            else ""
        )
        return columns, (self.caption + truncation).strip()

    def __repr__(self) -> str:
        columns, caption = self._format_columns()
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        return "\n".join([caption, *map("  ".join, zip(*padded))]).strip("\n")

    def _repr_html_(self) -> str:
        columns, caption = self._format_columns()
        lines = [f"<caption>{html.escape(caption)}</caption>"] if caption else []
        for index, row in enumerate(zip(*columns)):
            tag = "td" if index else "th"
            lines.append(f"<tr>{''.join(f'<{tag}>{html.escape(c)}</{tag}>' for c in row)}</tr>")
        # The classes keep MathJax away from labels that hold dollar signs or backslashes.
        classes = "companion-table tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}" tabindex="0"><table>{"".join(lines)}</table></div>'

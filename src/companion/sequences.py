"""Sequences of symbols, and the conversion of user input to alphabet indices."""

import itertools
import numbers
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, overload, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from companion._validation import check_size_limit, format_value, make_read_only, to_python_scalar
from companion.results import Immutable

__all__ = ["Symbols", "Sample", "as_sample"]

type Alphabet = tuple[Hashable, ...]
type Word = Any  # a str when every symbol is one character, otherwise a tuple; oldest symbol first
type _RawSequence = str | Symbols | list | np.ndarray
type _Encoded = tuple[np.ndarray, Alphabet]  # codes, and the label of each code; None is missing
MAX_ALPHABET = 65_535
BASES = frozenset("ACGTU")
AMBIGUOUS_BASES = frozenset("NRYKMSWBDHV")
MONTH_PATTERNS = (
    "jan|ene", "fe[bv]", "mar", "a[pb]r", "ma[yi]", "jun", "jul", "aug|ago", "se[pt]", "o[cu]t",
    "nov", "de[cz]|dic",
)  # fmt: skip
_MONTH = (
    rf"(?<![a-z])({'|'.join(MONTH_PATTERNS)})([a-z]*(ary|ber|bro|bre)|ch|il|e|y|ust|t)?(?![a-z])"
)


@runtime_checkable
class Frame(Protocol):
    """A pandas or Polars data frame."""

    columns: Sequence[Hashable]

    def __getitem__(self, heading: Hashable) -> ArrayLike: ...


def is_textual(alphabet: Iterable[Hashable]) -> bool:
    """Whether every symbol is a string of one character."""
    return all(isinstance(symbol, str) and len(symbol) == 1 for symbol in alphabet)


def decode_word(codes: Iterable[int], alphabet: Alphabet) -> Word:
    """The word whose symbols have the indices `codes` in `alphabet`."""
    symbols = tuple(alphabet[code] for code in codes)
    return "".join(map(str, symbols)) if is_textual(alphabet) else symbols


def format_word(word: Iterable[Hashable]) -> str:
    """A word as text: symbols are spaced when one is longer than a character, and λ is empty."""
    symbols = [str(symbol) for symbol in word]
    return ("" if is_textual(symbols) else " ").join(symbols) if symbols else "λ"


@dataclass(frozen=True, eq=False, repr=False)
class Symbols(Immutable, Sequence):
    """One sequence: `codes` [position] holds indices into `alphabet`. Iterating gives its symbols.

    ``np.asarray`` gives the symbols if they are numbers, and otherwise their indices.
    """

    codes: np.ndarray
    alphabet: Alphabet

    def __len__(self) -> int:
        return len(self.codes)

    @overload
    def __getitem__(self, index: int) -> Hashable: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray) -> Symbols: ...
    def __getitem__(self, index: int | slice | np.ndarray) -> Hashable | Symbols:
        codes = self.codes[index]
        return Symbols(codes, self.alphabet) if codes.ndim else self.alphabet[int(codes)]

    def __iter__(self) -> Iterator[Hashable]:
        return map(self.alphabet.__getitem__, self.codes.tolist())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if all(isinstance(symbol, numbers.Real) for symbol in self.alphabet):
            return np.array(self.alphabet, dtype)[self.codes]
        # int64, so that arithmetic on the result cannot overflow.
        return self.codes.astype(dtype or np.int64)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbols) and list(self) == list(other)

    def __str__(self) -> str:
        return format_word(self) if len(self) else ""

    def __repr__(self) -> str:
        return f"<{len(self):,} symbols: {self[:50]}{'…' if len(self) > 50 else ''}>"


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Immutable, Sequence):
    """Sequences over one alphabet, split at their gaps into pieces. Each item is a piece.

    `codes` [position] concatenates the pieces, and `lengths` [piece] gives their lengths. `names`
    holds the names of the input sequences (0, 1, ... if they had none), and `origins` [piece] the
    index in `names` of each piece's sequence. `missing_count` is the number of missing values.
    """

    codes: np.ndarray
    lengths: np.ndarray
    alphabet: Alphabet
    names: tuple[Hashable, ...] = ()
    origins: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    missing_count: int = 0

    def __post_init__(self) -> None:
        if not self.names:
            vars(self).update(names=tuple(range(len(self))), origins=np.arange(len(self)))
        super().__post_init__()

    @cached_property
    def starts(self) -> np.ndarray:
        """The index in `codes` of each piece's first symbol."""
        return make_read_only(np.cumsum(self.lengths) - self.lengths)

    @property
    def size(self) -> int:
        """The number of symbols in all the pieces."""
        return len(self.codes)

    @property
    def gap_count(self) -> int:
        """The number of runs of missing values that have symbols on both sides."""
        return int(np.count_nonzero(np.diff(self.origins) == 0))

    def offsets(self) -> np.ndarray:
        """For each symbol, its index within its piece."""
        return np.arange(self.size) - np.repeat(self.starts, self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    @overload
    def __getitem__(self, index: int | np.integer) -> Symbols: ...
    @overload
    def __getitem__(self, index: slice | list[int] | np.ndarray) -> Sample: ...
    def __getitem__(self, index: int | np.integer | slice | list | np.ndarray) -> Symbols | Sample:
        if isinstance(index, int | np.integer):
            start = self.starts[index]
            return Symbols(self.codes[start : start + self.lengths[index]], self.alphabet)
        selected = np.arange(len(self))[index]
        codes = np.concatenate([self.codes[:0], *(self[piece].codes for piece in selected)])
        # A piece that is selected twice is two sequences, so the origins no longer apply.
        names = self.names if (np.diff(selected) > 0).all() else ()
        return Sample(codes, self.lengths[selected], self.alphabet, names, self.origins[selected])

    def __repr__(self) -> str:
        count = f"{len(self) - self.gap_count:,} sequences"
        if self.gap_count:
            count += f" in {len(self):,} pieces"
        return f"<{count}, {self.size:,} symbols, alphabet {format_value(list(self.alphabet))}>"


def as_alphabet(alphabet: object) -> Alphabet:
    """Validate an ordered collection of distinct symbols, and return it as a tuple."""
    if isinstance(alphabet, Set) or not isinstance(alphabet, Iterable):
        raise TypeError(
            f"alphabet must be a string or a list, in order; got {format_value(alphabet)}"
        )
    symbols = tuple(map(to_python_scalar, itertools.islice(alphabet, MAX_ALPHABET + 1)))
    _check_alphabet_size(symbols)
    if not symbols or len(_find_distinct(symbols, "alphabet")) < len(symbols):
        raise ValueError(f"alphabet must list each symbol once; got {format_value(symbols)}")
    if any(map(is_missing, symbols)):
        raise ValueError(f"alphabet must hold no missing value; got {format_value(symbols)}")
    return symbols


def sort_symbols(symbols: Iterable[Hashable]) -> Alphabet:
    """Symbols sorted, by their repr where they cannot be compared."""
    labels: list = list(symbols)
    try:
        return tuple(sorted(labels))
    except TypeError:
        return tuple(sorted(labels, key=repr))


def as_sample(x: object, alphabet: object = None, name: str = "x") -> Sample:
    """Convert one sequence or several to a `Sample`. Error messages call `x` by `name`.

    A string, a 1-D array or a flat list of single symbols is one sequence. A list of lists or
    arrays, a dict of sequences, a 2-D array or a wide frame is several. Without `alphabet`, the
    symbols that occur are sorted.

    A sequence is split at None, NaN, masked values and empty strings. DNA is also split at N and
    the other ambiguity codes, and a protein at ``*``, unless `alphabet` lists them.

    >>> as_sample([["sun", "rain"], ["rain"]])
    <2 sequences, 3 symbols, alphabet ['rain', 'sun']>
    >>> [str(piece) for piece in as_sample("ACGTNNNGA")]
    ['ACGT', 'GA']
    """
    symbols = None if alphabet is None else as_alphabet(alphabet)
    if isinstance(x, Sample):
        symbols = symbols or x.alphabet
        return replace(x, codes=_recode(x.codes, x.alphabet, symbols, name), alphabet=symbols)
    if hasattr(x, "columns") and isinstance(x, Frame):
        x = _split_frame(x, name)
    sequences = _split_sequences(x, symbols, name)
    lengths = np.array([len(sequence) for sequence in sequences])
    blocks = [_encode(sequence, name) for sequence in _concatenate(sequences)]
    if not isinstance(sequences[0], Symbols):
        blocks = _mark_unknown_residues(blocks, symbols)
    label_sets = {labels for _, labels in blocks}
    has_missing = any(None in labels for labels in label_sets)
    if symbols is None:
        labels = (
            label_sets.pop() if len(label_sets) == 1 else sort_symbols(set().union(*label_sets))
        )
        symbols = tuple(label for label in labels if label is not None)
        _check_alphabet_size(symbols)
    codes = _join_blocks(blocks, symbols + (None,) * has_missing, name)
    del blocks  # Release one copy of a long sequence before the split makes another.
    names = tuple(x if isinstance(x, Mapping) else range(len(lengths)))
    sample = Sample(codes, lengths, symbols, names, np.arange(len(lengths)))
    return _split_at_gaps(sample) if has_missing else sample


def as_symbols(x: object, alphabet: object = None, name: str = "x") -> Symbols:
    """Convert exactly one sequence without missing values. The parameters are `as_sample`'s."""
    sample = as_sample(x, alphabet, name)
    if sample.missing_count:
        raise ValueError(f"{name} must hold no missing value; got {sample.missing_count:,}")
    if len(sample) != 1:
        raise ValueError(f"{name} must be one sequence; got {len(sample)}")
    return sample[0]


def get_code_dtype(size: int) -> type[np.unsignedinteger]:
    """The smallest dtype that indexes an alphabet of `size` symbols."""
    return np.uint8 if size <= 256 else np.uint16


def is_missing(value: object) -> bool:
    """Whether `value` is None, NaN, pandas' NA or the empty string."""
    if isinstance(value, str):
        return not value
    is_self_equal = value == value  # For pandas' NA this is neither True nor False.
    return value is None or not isinstance(is_self_equal, bool | np.bool_) or not is_self_equal


def find_period_columns(headings: Sequence[Hashable]) -> list[int]:
    """The indices of the largest group of two or more headings that differ only in a number, a
    month or a weekday, as the periods of a wide table do. They are in time order.

    >>> find_period_columns(["id", "age", "Dec.93", "Jan.94"])
    [2, 3]
    """
    groups: dict[str, list[int]] = {}
    for index, heading in enumerate(headings):
        pattern = rf"\d+|{_MONTH}|^(mon|tue|wed|thu|fri|sat|sun)([a-z]*day)?$"
        groups.setdefault(re.sub(pattern, "0", str(heading).casefold()), []).append(index)
    indices = max(groups.values(), key=len, default=[])
    texts = [str(headings[index]) for index in indices]
    if len(set(texts)) < 2:
        return []
    # Pivoting a table sorts its headings as text: t1, t10, t2, or apr, aug, dec.
    if texts == sorted(texts) or all(re.match(r"\d{4}-\d\d", text) for text in texts):
        indices.sort(key=lambda index: _parse_period(str(headings[index])))
    return indices


def _parse_period(heading: str) -> list[int]:
    """A sort key: the numbers in `heading`, then its month."""
    words = re.search(_MONTH, heading.casefold())
    months = [
        i for i, pattern in enumerate(MONTH_PATTERNS) if words and re.match(pattern, words[0])
    ]
    return [*map(int, re.findall(r"\d+", heading)), *months]


def _check_alphabet_size(symbols: Sized) -> None:
    check_size_limit("the number of symbols", len(symbols), MAX_ALPHABET, "group them first")


def _find_distinct(symbols: Iterable[Hashable], name: str) -> set[Hashable]:
    try:
        return set(symbols)
    except TypeError:
        raise TypeError(f"{name} must hold hashable symbols; got {format_value(symbols)}") from None


def _split_frame(frame: Frame, name: str) -> dict[Hashable, list]:
    """The rows of a wide frame by name, or the only column of a frame."""
    headings = list(frame.columns)
    columns = [list(_unwrap(frame[heading], name)) for heading in headings]
    if len(columns) == 1:
        return {headings[0]: columns[0]}
    periods = find_period_columns(headings)
    row_count = len(columns[0]) if columns else 0
    row_names = list(getattr(frame, "index", range(row_count)))
    if columns and 0 not in periods and len(set(columns[0])) == row_count:
        row_names = columns[0]
        periods = [index - 1 for index in periods]
        del columns[0]
    is_wide = len(periods) == len(columns)
    if not periods and all(isinstance(row_name, str) for row_name in row_names):
        is_wide = all(set(left) & set(right) for left, right in itertools.pairwise(columns))
    if not is_wide or len(columns) < 2 or len(set(row_names)) < row_count:
        raise ValueError(
            f"{name} has the columns {format_value(headings)}, which are not one id and a series "
            f"of periods; pass datasets.read_sequences({name}), which gives each column a role"
        )
    columns = [columns[index] for index in periods] or columns
    return dict(zip(row_names, map(list, zip(*columns))))


def _unwrap(x: object, name: str) -> _RawSequence:
    if isinstance(x, str | Symbols | list):
        return x
    if isinstance(x, np.ma.MaskedArray) and x.ndim and np.ma.is_masked(x):
        return x.tolist()
    if hasattr(x, "columns"):
        raise TypeError(f"{name} holds a frame; pass one frame, or a list of columns")
    if hasattr(x, "__array__") and (array := np.asarray(x)).ndim:
        return array if array.dtype.kind in "biuf" else array.tolist()
    if isinstance(x, Mapping | Set) or not isinstance(x, Iterable):
        raise TypeError(
            f"{name} must be a sequence of symbols or a list of them; got {format_value(x)}"
        )
    return list(x)


def _split_sequences(x: object, alphabet: Alphabet | None, name: str) -> list[_RawSequence]:
    if isinstance(x, Mapping):
        return [_unwrap(sequence, name) for sequence in x.values()] or [[]]
    x = _unwrap(x, name)
    if isinstance(x, np.ndarray) and x.ndim > 1:
        if x.ndim > 2 or (x.shape[1] == 1 and len(x) > 1):
            raise ValueError(f"{name} must be 1-D, or have one row a sequence; got shape {x.shape}")
        return list(x) or [[]]
    if not isinstance(x, list) or not x:
        return [x]
    first = x[0]
    if isinstance(first, str):
        if not all(isinstance(item, str) for item in x):
            return [x]
        distinct = set(x)
        # With an alphabet, distinct strings such as ["", "0", "1"] are words, the first empty.
        is_word_list = alphabet is not None and len(distinct) == len(x)
        if is_textual(distinct if is_word_list else distinct - {""}):
            return [x]
        if alphabet is None:
            raise ValueError(
                f"{name} = {format_value(x)} is ambiguous. If each string is a symbol, write "
                f"[{name}] or pass alphabet=; if each is a sequence, write "
                f"[list(s) for s in {name}]"
            )
        return x if is_textual(alphabet) else [x]
    is_symbol = isinstance(first, tuple) and alphabet is not None and first in alphabet
    if is_symbol or not isinstance(first, Iterable) or isinstance(first, bytes | frozenset):
        return [x]
    return [_unwrap(sequence, name) for sequence in x]


def _concatenate(sequences: list[_RawSequence]) -> list[_RawSequence]:
    """Join sequences of one type, since one long sequence encodes faster than many short ones."""
    types = set(map(type, sequences)) if len(sequences) > 1 else None
    if types == {str}:
        return ["".join(map(str, sequences))]
    if types == {list}:
        return [list(itertools.chain.from_iterable(sequences))]
    return sequences


def _encode(x: _RawSequence, name: str) -> _Encoded:
    if isinstance(x, Symbols):
        return x.codes, x.alphabet
    if len(x) == 0:
        return np.zeros(0, np.uint8), ()
    if isinstance(x, str):
        encoding, dtype = ("ascii", "u1") if x.isascii() else ("utf-32-le", "<u4")
        codes, points = _encode_numbers(np.frombuffer(x.encode(encoding, "surrogatepass"), dtype))
        return codes, tuple(map(chr, points))
    if isinstance(x, np.ndarray):
        if x.ndim != 1:
            raise ValueError(f"each sequence of {name} must be 1-D; got shape {x.shape}")
        codes, values = _encode_numbers(x)
        return codes, values if values[-1] == values[-1] else (*values[:-1], None)  # NaN is last.
    distinct = _find_distinct(x, name)
    missing = set(filter(is_missing, distinct))
    labels = sort_symbols(map(to_python_scalar, distinct - missing)) + (None,) * bool(missing)
    _check_alphabet_size(labels)
    if labels == tuple(range(len(labels))) and len(labels) <= 256 and set(map(type, x)) == {int}:
        return np.frombuffer(bytes(x), np.uint8), labels
    index = {label: code for code, label in enumerate(labels)}
    index |= dict.fromkeys(missing, len(labels) - 1)
    return np.fromiter(map(index.__getitem__, x), get_code_dtype(len(labels)), len(x)), labels


def _encode_numbers(x: np.ndarray) -> tuple[np.ndarray, tuple]:
    """The rank of each entry among the distinct values of `x`, and those values."""
    low = x.min().item()
    high = x.max().item()
    if x.dtype.kind == "f" or high - low > 255:
        values, ranks = np.unique(x, return_inverse=True)
        _check_alphabet_size(values)
        return ranks.astype(get_code_dtype(len(values))), tuple(values.tolist())
    codes = x.astype(np.uint8)
    if low:
        codes -= np.uint8(low % 256)
    if high - low < 2:  # Both ends of the range occur.
        return codes, tuple(sorted({low, high}))
    occurs = np.bincount(codes[:4096], minlength=high - low + 1) > 0
    if not occurs.all():
        remainder = codes.tobytes().translate(None, bytes(np.flatnonzero(occurs).tolist()))
        occurs[np.frombuffer(remainder, np.uint8)] = True
        codes = _map_codes(codes, (np.cumsum(occurs) - 1).astype(np.uint8))
    return codes, tuple(type(low)(low + offset) for offset in np.flatnonzero(occurs).tolist())


def _map_codes(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """``table[codes]``. For bytes, `translate` avoids an index array eight times as large."""
    if codes.dtype == table.dtype == np.uint8:
        return np.frombuffer(codes.tobytes().translate(table.tobytes().ljust(256)), np.uint8)
    return table[codes]


def _mark_unknown_residues(blocks: list[_Encoded], alphabet: Alphabet | None) -> list[_Encoded]:
    """Replace with None the ambiguity codes of DNA, or the stop codon of proteins."""
    labels = {label for _, block_labels in blocks for label in block_labels} - {None}
    if (
        labels.isdisjoint("NRYKMSWBDHVnrykmswbdhv*")
        or not is_textual(labels)
        or not is_textual(alphabet or ())
    ):
        return blocks
    letters = {str(label).upper() for label in alphabet or labels}
    unknown: Collection[str] = ()
    if len(letters & BASES) >= 3 and letters <= BASES | {"N"}:
        unknown = "N"
    elif alphabet is None and len(letters & BASES) >= 4 and letters <= BASES | AMBIGUOUS_BASES:
        # The other ambiguity codes are amino acids too, but in DNA they are rare.
        ambiguous_count = sum(
            np.count_nonzero(codes == code)
            for codes, block_labels in blocks
            for code, label in enumerate(block_labels)
            if str(label).upper() in AMBIGUOUS_BASES - {"N"}
        )
        if 20 * ambiguous_count <= sum(len(codes) for codes, _ in blocks):
            unknown = AMBIGUOUS_BASES
    elif len(letters) > 10 and re.fullmatch("[A-Z*]+", "".join(letters)):
        unknown = "*"
    if alphabet and letters <= BASES and unknown:
        unknown = AMBIGUOUS_BASES
    gaps = {label for label in labels - set(alphabet or ()) if str(label).upper() in unknown}
    return [(codes, tuple(None if s in gaps else s for s in symbols)) for codes, symbols in blocks]


def _join_blocks(blocks: list[_Encoded], alphabet: Alphabet, name: str) -> np.ndarray:
    recoded = [_recode(codes, labels, alphabet, name) for codes, labels in blocks]
    return recoded[0] if len(recoded) == 1 else np.concatenate(recoded)


def _recode(codes: np.ndarray, labels: Alphabet, alphabet: Alphabet, name: str) -> np.ndarray:
    """Convert indices into `labels` to indices into `alphabet`."""
    dtype = get_code_dtype(len(alphabet))
    if labels == alphabet[: len(labels)]:
        return codes.astype(dtype, copy=False)
    index: dict[Hashable, int] = {symbol: code for code, symbol in enumerate(alphabet)}
    is_numeric = any(isinstance(symbol, numbers.Real) for symbol in alphabet)
    if not is_numeric and all(label is None or type(label) is int for label in labels):
        # np.asarray(sample) gives indices, and 0 is a natural way to type the symbol "0".
        digits = {int(s): code for s, code in index.items() if isinstance(s, str) and s.isdecimal()}
        positions = {code: code for symbol, code in index.items() if symbol is not None}
        index.update((digits or positions).items())
    is_unknown = np.array([label not in index for label in labels])
    if is_unknown.any() and (is_invalid := is_unknown[codes]).any():
        symbols = tuple(symbol for symbol in alphabet if symbol is not None)
        raise ValueError(
            f"{name} holds {labels[codes[is_invalid.argmax()]]!r}, which is not in the alphabet "
            f"{format_value(symbols)}"
        )
    return _map_codes(codes, np.array([index.get(label, 0) for label in labels], dtype))


def _split_at_gaps(sample: Sample) -> Sample:
    """Remove the code ``len(alphabet)``, which marks a missing value, and split where it was."""
    is_present: NDArray[np.bool_] = sample.codes != len(sample.alphabet)
    transitions = np.flatnonzero(is_present[1:] != is_present[:-1]) + 1
    bounds = np.unique(np.concatenate([transitions, sample.starts, [sample.size]]))
    is_piece = is_present[bounds[:-1]]
    lengths = np.diff(bounds)[is_piece]
    origins = sample.starts.searchsorted(bounds[:-1][is_piece], "right") - 1
    # A sequence without symbols keeps one empty piece, so that every name has a piece.
    empty = np.setdiff1d(np.arange(len(sample)), origins)
    positions = origins.searchsorted(empty)
    codes = sample.codes[is_present].astype(get_code_dtype(len(sample.alphabet)), copy=False)
    lengths = np.insert(lengths, positions, 0)
    origins = np.insert(origins, positions, empty)
    return Sample(codes, lengths, sample.alphabet, sample.names, origins, sample.size - len(codes))

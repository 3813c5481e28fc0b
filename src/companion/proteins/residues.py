"""Amino acids, and the encoding of protein text as integer codes."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import check_size_limit, format_value, validate_floats
from companion.results import Immutable
from companion.sequences import Alphabet, Symbols, as_alphabet, as_sample, is_textual
from companion.studies import track_progress

type Letters = Iterable[Hashable]
type Sequences = Residues | Iterable[object]  # a string, or a list or dict of sequences
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
# Per thousand residues of the database in data/proteins.
COMPOSITION = (75, 17, 53, 64, 41, 68, 22, 57, 60, 93, 23, 46, 50, 41, 51, 73, 58, 65, 12, 32)
UNKNOWN_RESIDUES = "XBZJUO*"
FILE_SUFFIXES = "fa|fas|fasta|faa|fna|pep|seq|a2m|a3m|aln|sto|stk|txt|csv|tsv|xlsx|gz"
FILE_NAME = re.compile(rf".*[^.\n]\.({FILE_SUFFIXES})", re.IGNORECASE)
GAPS = b"-. \t\r\n"
GROUPS = {
    "aliphatic": "ILV",
    "aromatic": "FHWY",
    "positive": "HKR",
    "negative": "DE",
    "tiny": "ACGS",
    "hydrophobic": "ACFILMVWY",
    "polar": "DEHKNQRSTY",
}
MAX_LETTERS = 64
INVALID_CODE = 255
CHUNK_SIZE = 1 << 16


def chemical_group(letters: Iterable[str]) -> str:
    """The first of `GROUPS`, narrowest first, that holds all the amino acids `letters`, or "mixed".

    >>> chemical_group("IV"), chemical_group("IFM"), chemical_group("ID")
    ('aliphatic', 'hydrophobic', 'mixed')
    """
    letter_set = {letter.upper() for letter in letters}
    return next((name for name, group in GROUPS.items() if letter_set <= set(group)), "mixed")


@dataclass(frozen=True, eq=False, repr=False)
class Residues(Immutable):
    """Concatenated sequences, as `encode` returns them: `codes` [position], `lengths` [sequence].

    With A letters in `alphabet`, the code A is an unknown residue, and A + 1 is the separator
    before each sequence.
    """

    codes: np.ndarray
    lengths: np.ndarray
    alphabet: Alphabet

    @property
    def starts(self) -> np.ndarray:
        """The position of the separator before each sequence."""
        return np.cumsum(self.lengths + 1) - self.lengths - 1

    def chunks(self) -> Iterator[Residues]:
        """Batches of whole sequences, small enough to stay in the processor's cache."""
        first_indices = np.unique(self.starts // CHUNK_SIZE, return_index=True)[1][1:]
        code_chunks = np.split(self.codes, self.starts[first_indices])
        for codes, lengths in zip(code_chunks, np.split(self.lengths, first_indices)):
            yield Residues(codes, lengths, self.alphabet)

    def _score_chunks(self, score: Callable[[Residues], np.ndarray]) -> np.ndarray:
        """Apply `score`, which returns one value per sequence, to each chunk."""
        chunks = track_progress(list(self.chunks()), "Scoring")
        return np.concatenate(list(map(score, chunks))) if len(self) else np.zeros(0)

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f"<{len(self):,} sequences, {self.lengths.sum():,} residues>"


def encode(
    sequences: Sequences, alphabet: Letters = AMINO_ACIDS, name: str = "sequences"
) -> Residues:
    """Encode `sequences`, a string or a list or dict of them. Errors call the argument `name`.

    Every function here encodes its input; pass the result to reuse one encoding.

    Case is ignored. Gaps (`-` and `.`), white space and a final `*` are dropped. With the amino
    acids as `alphabet`, X, B, Z, J, U, O and an inner `*` are unknown residues, at which training
    splits a sequence. Any other character is an error.

    >>> encode(["mk-Vx*", "ACD"])
    <2 sequences, 7 residues>
    """
    letters = as_alphabet(alphabet)
    check_size_limit("the number of letters", len(letters), MAX_LETTERS, "use companion.chains")
    if isinstance(sequences, Residues):
        if sequences.alphabet != letters:
            raise ValueError(f"{name} was encoded in another alphabet than {format_value(letters)}")
        return sequences
    if hasattr(sequences, "columns"):
        raise TypeError(f"{name} must be sequences, not a frame; pass the column that holds them")
    if isinstance(sequences, bytes) or not isinstance(sequences, Iterable):
        raise TypeError(
            f"{name} must be a string or a list of them; got {format_value(sequences)}. "
            "For a file, call datasets.read_sequences"
        )
    if isinstance(sequences, str | Symbols):
        sequences = [sequences]
    items = list(sequences.values() if isinstance(sequences, Mapping) else sequences)
    if items and all(isinstance(item, str) and FILE_NAME.fullmatch(item) for item in items):
        raise ValueError(
            f"{name} must hold residues; got the file name {format_value(items[0])}. "
            "Read the file with datasets.read_sequences"
        )
    if is_textual(letters) and (joined_letters := "".join(map(str, letters))).isascii():
        encoded = _translate_texts(items, joined_letters, name)
    else:
        encoded = [row.codes.tobytes() for row in as_sample(items, letters, name)] if items else []
    lengths = np.array(list(map(len, encoded)), np.intp)
    if not lengths.all():
        raise ValueError(f"{name}[{lengths.argmin()}] has no residues; remove it")
    codes = bytes([len(letters) + 1]).join([b"", *encoded])
    return Residues(np.frombuffer(codes, np.uint8), lengths, letters)


def encode_one(sequence: Sequences, alphabet: Alphabet) -> Residues:
    """`encode`, raising ValueError unless `sequence` is exactly one sequence."""
    residues = encode(sequence, alphabet, "sequence")
    if len(residues) != 1:
        raise ValueError(f"sequence must be one sequence; got {len(residues)}")
    return residues


def make_background(background: ArrayLike | None, alphabet: Alphabet) -> np.ndarray:
    """Return the weights `background` [letter] as a distribution; None gives the default."""
    if background is None:
        letters = [str(letter).upper() for letter in alphabet]
        is_protein = sorted(letters) == list(AMINO_ACIDS)
        background = [COMPOSITION[AMINO_ACIDS.index(a)] if is_protein else 1 for a in letters]
    weights = validate_floats("background", background, 1e-12, 1e15)
    if weights.shape != (len(alphabet),):
        raise ValueError(f"background must have shape ({len(alphabet)},); got {weights.shape}")
    return weights / weights.sum()


@lru_cache(maxsize=16)
def _build_translation(letters: str) -> tuple[bytes, bytes]:
    """Return the arguments of `bytes.translate`: the code of each byte, and the bytes to delete."""
    unknown = UNKNOWN_RESIDUES if sorted(letters.upper()) == list(AMINO_ACIDS) else ""
    codes = dict.fromkeys(unknown, len(letters)) | dict(zip(letters, range(len(letters))))
    codes = {letter.swapcase(): code for letter, code in codes.items()} | codes
    table = bytes(codes.get(chr(byte), INVALID_CODE) for byte in range(256))
    return table, bytes(gap for gap in GAPS if table[gap] == INVALID_CODE)


def _translate_texts(items: list[object], letters: str, name: str) -> list[bytes]:
    """Return the codes of each item over the ASCII alphabet `letters`, one byte per residue."""
    table, gaps = _build_translation(letters)
    stop = b"" if "*" in letters else b"*"
    encoded = []
    for index, item in enumerate(items):
        text = item if isinstance(item, str) else _join_letters(item, name)
        raw = text.encode("utf-8", "surrogatepass").rstrip(gaps).removesuffix(stop)
        encoded.append(raw.translate(table, gaps))
        if INVALID_CODE in encoded[-1]:
            # All bytes before the first invalid one are ASCII, so it has the same index in `text`.
            is_invalid = lambda byte: table[byte] == INVALID_CODE and byte not in gaps
            invalid = next(char for char, byte in zip(text, raw) if is_invalid(byte))
            raise ValueError(
                f"{name}[{index}] holds {invalid!r}, which is not in the alphabet {letters!r}; "
                "for other letters pass alphabet="
            )
    return encoded


def _join_letters(item: object, name: str) -> str:
    letters = list(map(str, item)) if isinstance(item, Sequence | np.ndarray) else [""]
    if not is_textual(letters):
        raise TypeError(f"{name} must hold only strings or letter lists; got {format_value(item)}")
    return "".join(letters)

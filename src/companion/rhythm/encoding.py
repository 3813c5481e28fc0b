"""Portuguese text as the rhythm symbols 0 to 4 of section 3.2.1."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter

import numpy as np

from companion._validation import check_size_limit, format_value
from companion.results import Table, Tabular
from companion.rhythm.cleaning import END, normalize_text, split_words
from companion.rhythm.spelling import find_stress, split_syllables
from companion.sequences import Symbols

ALPHABET = tuple("01234")
MAX_CHARACTERS = 5_000_000

_PRONOUN = "me|te|se|lhes?|vos?|(?:[lmnt]|lh)?[oa]s?"
# Mesoclisis (dar-lhe-ei): future and conditional verbs take pronouns between stem and ending.
_MESOCLISIS = re.compile(rf"[^-]+(?:-(?:{_PRONOUN}))+-(?:ei|ás?|emos|eis|ão|ia[sm]?|íamos|íeis)")
_FUNCTION_WORDS = """
    o a os as um uns uma umas
    de em por com sem sob para pra
    ao aos à às do da dos das no na nos nas pelo pela pelos pelas
    dum duns duma dumas num nuns numa numas
    e ou mas nem que se porque
    me te lhe lhes vos mo ma mos to ta lho lha lhos lhas
"""
UNSTRESSED = frozenset(_FUNCTION_WORDS.split())

# (word, syllable, is stressed, ends a phonological word)
type Syllable = tuple[str, str, bool, bool]


@dataclass(frozen=True, eq=False, repr=False)
class Encoding(Symbols, Tabular):
    """The symbols of `text`. For each symbol, `syllables` holds its syllable and `words` the
    word that contains it. Both hold a full stop where a sentence ends."""

    text: str
    words: tuple[str, ...]
    syllables: tuple[str, ...]

    @property
    def word_start(self) -> np.ndarray:
        """Booleans [symbol]: whether the symbol begins a phonological word."""
        return np.isin(self.codes, [2, 3])

    @property
    def stress(self) -> np.ndarray:
        """Booleans [symbol]: whether the symbol is a stressed syllable."""
        return np.isin(self.codes, [1, 3])

    def table(self) -> Table:
        """One row for each syllable and each end of a sentence."""
        flags = {"word start": self.word_start, "stress": self.stress}
        columns = {name: np.where(self.codes == 4, None, flag) for name, flag in flags.items()}  # type: ignore[call-overload]
        return Table({"word": self.words, "syllable": self.syllables, **columns, "symbol": self})

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.table()!r}"


def encode(text: str, *, unstressed: Collection[str] = UNSTRESSED) -> Encoding:
    """Encode each syllable of `text` as 2 × (begins a phonological word) + (is stressed).

    The symbol 4 ends a sentence. A phonological word is a stressed word, with the `unstressed`
    words before it and the pronouns hyphenated to it. `unstressed` defaults to `UNSTRESSED`.
    The result is a sequence that every estimator of `chains` accepts, and a notebook shows it as
    the table of its syllables.

    >>> str(encode("O menino já comeu o doce."))
    '20103212104'
    >>> encode("Deu-lhe 3%!").syllables
    ('deu', 'lhe', 'três', 'por', 'cen', 'to', '.')
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be one string; got {format_value(text)}")
    check_size_limit("the number of characters", len(text), MAX_CHARACTERS, "encode it in parts")
    is_collection = isinstance(unstressed, Collection) and not isinstance(unstressed, str)
    if not (is_collection and all(isinstance(word, str) for word in unstressed)):
        raise TypeError(f"unstressed must be a collection of words; got {format_value(unstressed)}")
    parse_word = cache(partial(_parse_word, frozenset(map(normalize_text, unstressed))))
    pairs = itertools.pairwise([*split_words(text), END])
    rows = [row for word, next_word in pairs for row in parse_word(word, next_word == END)]
    words, syllables, is_stressed, ends_word = (tuple(map(itemgetter(k), rows)) for k in range(4))
    codes = 2 * np.array([True, *ends_word][:-1], np.uint8) + np.array(is_stressed, np.uint8)
    codes[[syllable == END for syllable in syllables]] = 4
    return Encoding(codes, ALPHABET, text, words, syllables)


def _parse_word(unstressed: frozenset[str], word: str, ends_sentence: bool) -> list[Syllable]:
    """Return one row for each syllable of `word`, which may contain hyphens."""
    rows: list[Syllable] = []
    groups = _group_clitics(word)
    for index, (prefixes, host, enclitics) in enumerate(groups):
        # An unstressed word at the end of a sentence has no following host, so it is stressed.
        is_final = ends_sentence and index == len(groups) - 1
        is_proclitic = host in unstressed and not (prefixes or enclitics or is_final)
        leading = [syllable for prefix in prefixes for syllable in split_syllables(prefix)]
        host_syllables = split_syllables(host)
        syllables = [*leading, *host_syllables, *enclitics]
        stress_index = None if is_proclitic else len(leading) + find_stress(host_syllables)
        end_index = None if is_proclitic else len(syllables) - 1
        rows += [(word, s, k == stress_index, k == end_index) for k, s in enumerate(syllables)]
    return rows


def _group_clitics(word: str) -> list[tuple[list[str], str, list[str]]]:
    """Split `word` at hyphens into (unstressed prefixes, host, enclitics), one for each host."""
    parts = word.split("-")
    if _MESOCLISIS.fullmatch(word):
        return [(parts[:-1], parts[-1], [])]
    last = len(parts) - 1
    while last and re.fullmatch(_PRONOUN, parts[last]):
        last -= 1
    return [*(([], part, []) for part in parts[:last]), ([], parts[last], parts[last + 1 :])]

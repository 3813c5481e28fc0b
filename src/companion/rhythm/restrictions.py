"""The patterns that the encoding forbids (section 3.2.2), and their incidence functions."""

import re
from collections.abc import Hashable, Iterable

from companion._validation import validate_choice
from companion.results import Table
from companion.rhythm.encoding import ALPHABET
from companion.sequences import Word, as_sample, as_symbols

# Section 3.2.2 lists the first four. The last two also follow from one stress per word.
RESTRICTIONS = {
    "[13]0000": "four weak syllables after the stress",
    "30*1": "a second stress after an initial one",
    "20*[23]": "a new word before any stress",
    "4[014]": "a sentence that starts with no word",
    "10*1": "a second stress after an inner one",
    "20*4": "a sentence that ends before the stress",
}


def incidence(word: Word, symbol: Hashable) -> bool:
    """χ(w, a) for all six restrictions: whether `symbol` can follow a past that ends in `word`.

    `word` is written oldest symbol first. Pass the function to `chains.champions` or
    `chains.fit_smc` as ``incidence=``.

    >>> [a for a in "01234" if incidence("20", a)]
    ['0', '1']
    """
    return _is_allowed(word, symbol, RESTRICTIONS)


def listed_incidence(word: Word, symbol: Hashable) -> bool:
    """χ(w, a) for only the four restrictions that section 3.2.2 lists. See `incidence`.

    With ``df="transitions"`` it gives the degrees of freedom that the textbook describes.

    >>> [a for a in "01234" if listed_incidence("20", a)]
    ['0', '1', '4']
    """
    return _is_allowed(word, symbol, list(RESTRICTIONS)[:4])


def _is_allowed(word: Word, symbol: Hashable, patterns: Iterable[str]) -> bool:
    past = as_symbols(word, ALPHABET, "word")
    text = f"{past}{validate_choice('symbol', str(symbol), ALPHABET)}"
    # Leading zeros continue a word that began earlier, so try each symbol that can precede them.
    return any(not re.search("|".join(patterns), prefix + text) for prefix in "123")


def violations(x: object) -> Table:
    """Count the violations of each restriction in `x`, one sequence or several over 0 to 4.

    Returns one row per restriction: `pattern` is its regular expression, `count` the number of
    matches, and `first` the (sequence index, position) of the first match, or None.

    >>> violations("2104" "2204")["count"]
    (0, 0, 1, 0, 0, 1)
    """
    texts = [str(sequence) for sequence in as_sample(x, ALPHABET)]
    rows = []
    for pattern, meaning in RESTRICTIONS.items():
        find_all = re.compile(f"(?={pattern})").finditer  # The lookahead allows overlaps.
        starts = [(i, match.start()) for i, text in enumerate(texts) for match in find_all(text)]
        first = min(starts, default=None)
        rows.append({"pattern": pattern, "means": meaning, "count": len(starts), "first": first})
    return Table.from_rows(rows)

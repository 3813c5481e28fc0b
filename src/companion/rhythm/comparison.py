"""The permutation test of `chains.compare` on two corpora of rhythm symbols."""

from collections.abc import Hashable, Iterable

from companion import chains
from companion._validation import Seed
from companion.chains.comparison import compare_groups
from companion.rhythm.encoding import ALPHABET
from companion.sequences import Word


class Comparison(chains.Comparison):
    """A `chains.Comparison` whose sequences are the articles of two corpora."""

    _unit = "articles"


def compare(
    first: object,
    second: object,
    depth: int | None = None,
    *,
    contexts: Iterable[Word] | None = None,
    permutations: int = 9999,
    alphabet: Iterable[Hashable] | None = ALPHABET,
    rng: Seed = None,
) -> Comparison:
    """Test whether the lists of articles `first` and `second` differ in what follows each context.

    This is `chains.compare`, which explains the arguments, with the five rhythm symbols as the
    default `alphabet`. Whole articles are permuted.

    >>> from companion.datasets import portuguese
    >>> compare(portuguese("BP"), portuguese("EP"), contexts=["20", "30"], rng=0).differing()
    ('30',)
    """
    return compare_groups(Comparison, first, second, depth, contexts, permutations, alphabet, rng)

"""The encoder and the permutation test, at the size of the corpus and at ten times that."""

import random

from measure import Row, seconds

from companion import datasets, rhythm
from rhythm.oracles import compute_gains, count_transitions


def generate_text(word_count):
    """Return `word_count` synthetic words, function words and full stops, Zipf-distributed."""
    rng = random.Random(0)
    syllables = [c + v for c in [*"bcdflmnprstv", "ch", "pr"] for v in [*"aeiou", "ão"]]
    lexicon = ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(50_000)]
    lexicon[:6] = ["de", "a", "o", "que", ".", "e"]
    weights = [1 / rank for rank in range(1, len(lexicon) + 1)]
    return " ".join(rng.choices(lexicon, weights, k=word_count))


def run_loop_test(first, second, contexts, permutations):
    """Run the test with Python loops. As in the library, each article is counted once."""
    counts = [count_transitions(str(article), contexts, 4) for article in [*first, *second]]
    rng = random.Random(0)
    for _ in range(permutations):
        rng.shuffle(counts)
        compute_gains(counts[: len(first)], counts[len(first) :], contexts)


def rows():
    for word_count in 50_000, 500_000:
        text = generate_text(word_count)
        yield Row(f"Encode {word_count:,} words", seconds(lambda text=text: rhythm.encode(text)))
    first = datasets.portuguese("BP")
    second = datasets.portuguese("EP")
    contexts = rhythm.compare(first, second, permutations=1).contexts
    yield Row(
        "Compare 80 articles, 999 permutations, against Python loops",
        seconds(lambda: rhythm.compare(first, second, permutations=999, rng=0)),
        seconds(lambda: run_loop_test(first, second, contexts, 999)),
    )
    for copies in 1, 10:
        pair = [*first] * copies, [*second] * copies
        run_comparison = lambda pair=pair: rhythm.compare(*pair, contexts=contexts, rng=0)
        yield Row(f"Compare {80 * copies} articles, 9,999 permutations", seconds(run_comparison))

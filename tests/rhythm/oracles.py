"""Test oracles for section 3.2, written from the definitions with plain loops."""

import math
from collections import Counter


def encode_words(sentences):
    """Encode `sentences`, each a list of phonological words (syllable_count, stress_index)."""
    symbols = ""
    for sentence in sentences:
        for syllable_count, stress_index in sentence:
            for index in range(syllable_count):
                symbols += str(2 * (index == 0) + (index == stress_index))
        symbols += "4"
    return symbols


def enumerate_substrings(length):
    """Return all substrings of `length` symbols of valid encodings, by concatenating words."""
    words = [
        encode_words([[(before + 1 + after, before)]])[:-1]
        for before in range(length + 2)
        for after in range(4)
    ]
    units = words + [word + "4" for word in words]
    substrings = set()
    prefixes = {unit[start:] for unit in units for start in range(len(unit))}
    while prefixes:
        substrings |= {prefix[:length] for prefix in prefixes if len(prefix) >= length}
        incomplete = [prefix for prefix in prefixes if len(prefix) < length]
        prefixes = {(prefix + unit)[:length] for prefix in incomplete for unit in units}
    return substrings


def count_transitions(article, contexts, depth):
    """Return N(w, a) of one article, as a Counter with keys (w, a)."""
    counts = Counter()
    for t in range(depth, len(article)):
        for word in contexts:
            if article[t - len(word) : t] == word:
                counts[word, article[t]] += 1
    return counts


def compute_gains(first, second, contexts):
    """Return each context's log-likelihood ratio, from two lists of per-article counts."""

    def compute_log_likelihood(counts, word):
        row = [n for (w, _), n in counts.items() if w == word]
        return sum(n * math.log(n / sum(row)) for n in row)

    first_counts = sum(first, Counter())
    second_counts = sum(second, Counter())
    return [
        compute_log_likelihood(first_counts, w)
        + compute_log_likelihood(second_counts, w)
        - compute_log_likelihood(first_counts + second_counts, w)
        for w in contexts
    ]

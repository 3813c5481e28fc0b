"""The Portuguese rhythm corpus of section 3.2."""

from importlib.resources import files

from companion._validation import validate_choice
from companion.sequences import Sample, as_sample

FILES = {"BP": "folha.txt", "EP": "publico.txt"}


def portuguese(variety: str = "BP") -> Sample:
    """Forty Brazilian ("BP") or European ("EP") newspaper articles, one sequence each.

    A syllable is 2 × (begins a word) + (is stressed), and 4 ends a sentence. Credit: Galves,
    Galves, García, Garcia and Leonardi (2012).

    >>> portuguese("BP")
    <40 sequences, 97,750 symbols, alphabet ['0', '1', '2', '3', '4']>
    """
    name = FILES[validate_choice("variety", str(variety).upper(), FILES)]
    text = files("companion.datasets").joinpath("data", name).read_text(encoding="ascii")
    return as_sample(["".join(article.split()) for article in text.split(">")], "01234")

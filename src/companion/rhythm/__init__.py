"""Section 3.2: Portuguese text as rhythm symbols, their restrictions, and a test of two corpora."""

from companion.rhythm.comparison import Comparison, compare
from companion.rhythm.encoding import UNSTRESSED, Encoding, encode
from companion.rhythm.restrictions import incidence, listed_incidence, violations

__all__ = [
    "encode", "Encoding", "UNSTRESSED", "incidence", "listed_incidence", "violations",
    "compare", "Comparison",
]  # fmt: skip

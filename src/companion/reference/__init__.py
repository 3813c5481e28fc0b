"""Every algorithm of the textbook, written as it is defined, in plain Python and NumPy.

These functions are for reading. They do not validate their arguments and are not
optimised. The topic packages return the same results faster, and the tests compare the
two.
"""

from companion.reference import (
    chains,
    connectivity,
    lasso,
    neurons,
    prediction,
    proteins,
    sampling,
)

__all__ = [
    "chains",
    "prediction",
    "proteins",
    "neurons",
    "sampling",
    "lasso",
    "connectivity",
]

"""Chapter 5: space-time decompositions, perfect simulation, the LASSO and connectivity."""

from companion.spacetime import connectivity, lasso, sampling
from companion.spacetime.connectivity import *  # noqa: F403
from companion.spacetime.lasso import *  # noqa: F403
from companion.spacetime.sampling import *  # noqa: F403

__all__ = [*sampling.__all__, *lasso.__all__, *connectivity.__all__]

"""Blocks that are nearly independent (Lemma 5.18), and the deviations that follow from them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache

import numpy as np

from companion._validation import Seed, check_size_limit, validate_integer, validate_number
from companion.results import Immutable
from companion.spacetime.sampling.decompositions import Decomposition
from companion.spacetime.sampling.genealogies import MAX_GENEALOGY, evaluate_sites, to_raster


@dataclass(frozen=True, eq=False)
class Coupling(Immutable):
    """The process and the copies of Lemma 5.18, each on its own block, as arrays [time, neuron].

    Odd copies are independent of one another, and so are even ones. ``contained[n]`` says that
    all the genealogies of a block stay where its copy shares the process's uniforms.
    """

    times: tuple[range, ...]
    originals: tuple[np.ndarray, ...]
    copies: tuple[np.ndarray, ...]
    contained: tuple[bool, ...]

    @property
    def good(self) -> bool:
        """Whether Ω_good occurred. If so, every copy agrees."""
        return all(self.contained)

    @property
    def agree(self) -> tuple[bool, ...]:
        """For each block, whether its copy equals the process."""
        return tuple(map(np.array_equal, self.originals, self.copies))

    def __repr__(self) -> str:
        counts = f"{sum(self.contained)} contained, {sum(self.agree)} equal to their copies"
        return f"Coupling of {len(self.copies)} blocks: {counts}"


@dataclass(frozen=True)
class Deviation:
    """A deviation exceeds `radius` with at most this `probability`, which may exceed 1."""

    radius: float
    probability: float
    x: float
    bound: float
    functions: int

    def __repr__(self) -> str:
        note = " (vacuous)" * (self.probability >= 1)
        return f"Deviation above {self.radius:.4g} with probability ≤ {self.probability:.4g}{note}"


@dataclass(frozen=True, eq=False)
class Blocks:
    """The blocks of Lemma 5.18, for `neurons` F at the times 1 − `memory` to `length` T.

    `grid` is B, by default m + (2 log T + log |F|) / θ rounded up. `theta` must have φ(θ) < 1,
    and defaults to nine tenths of the model's `theta_limit`. `neurons` defaults to all of them.
    The attributes hold the resolved values.

    >>> from companion.spacetime import Hawkes
    >>> Blocks(Hawkes(0.2, [[[0.3]]]), 14, memory=2, grid=3).times
    [range(-1, 4), range(2, 7), range(5, 10), range(8, 13), range(11, 15)]
    """

    model: Decomposition
    length: int
    _: KW_ONLY
    memory: int = 1
    neurons: Sequence[Hashable] = None  # type: ignore[assignment]
    grid: int = None  # type: ignore[assignment]
    theta: float = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if not isinstance(model := self.model, Decomposition):
            raise TypeError(f"model must be a Decomposition; got a {type(model).__name__}")
        model.require_sparse()
        length = validate_integer("length", self.length, 2)
        neurons = tuple(model.window(self.neurons))
        memory = validate_integer("memory", self.memory, 1, length // 2)
        theta = 0.9 * model.theta_limit if self.theta is None else self.theta
        if (theta := validate_number("theta", theta, 0)) == 0 or model.phi(theta) >= 1:
            raise ValueError(
                "Assumption 5.13 needs a positive theta with φ(θ) < 1, which here means below "
                f"{model.theta_limit:.4g}; got {theta}"
            )
        if (grid := self.grid) is None:
            grid = math.ceil(memory + (2 * math.log(length) + math.log(len(neurons))) / theta)
            if grid > length // 2:
                raise ValueError(f"length must hold two blocks of {grid:,} steps; got {length:,}")
        grid = validate_integer("grid", grid, memory, length // 2)
        vars(self).update(length=length, memory=memory, neurons=neurons, grid=grid, theta=theta)

    @property
    def count(self) -> int:
        """2k + 1, where k = ⌊T / 2B⌋."""
        return 2 * (self.length // (2 * self.grid)) + 1

    @property
    def times(self) -> list[range]:
        """I_1 to I_{2k+1}. Each overlaps the one before by `memory` steps."""
        check_size_limit("the number of blocks", self.count, 10**6, "use a larger grid")
        edges = [*range(0, self.count * self.grid, self.grid), self.length]
        return [range(start + 1 - self.memory, end + 1) for start, end in zip(edges, edges[1:])]

    @property
    def failure_bound(self) -> float:
        """(5.22), a bound on the probability that some block differs from its copy."""
        decay = math.exp(-self.theta * (self.grid + 1 - self.memory)) / -math.expm1(-self.theta)
        return len(self.neurons) * self.count * self.model.laplace_bound(self.theta) * decay

    def couple(self, *, rng: Seed = None) -> Coupling:
        """Build the process and its copies. Copy n shares its uniforms after the time (n − 2)B."""
        size = (self.length + self.count * self.memory) * len(self.neurons)
        check_size_limit("the number of sites", size, MAX_GENEALOGY, "use a shorter length")
        draw = self.model._make_draw(rng)
        draw_shared = cache(draw)

        def couple_block(n: int, times: range) -> tuple[np.ndarray, np.ndarray, bool]:
            sites = [(j, t) for t in times for j in self.neurons]
            cutoff = (n - 2) * self.grid
            draw_copy = lambda site: draw_shared(site) if site[1] > cutoff else draw(site)
            original = evaluate_sites(sites, draw_shared, self.model.sparsity)
            copy = evaluate_sites(sites, draw_copy, self.model.sparsity)
            rasters = [to_raster(values, times, self.neurons) for values in (original, copy)]
            return rasters[0], rasters[1], min(t for _, t in original) > cutoff

        blocks = [couple_block(n, times) for n, times in enumerate(self.times, 1)]
        return Coupling(tuple(self.times), *zip(*blocks))

    def deviation(self, x: float, *, bound: float = 1.0, functions: int = 1) -> Deviation:
        """Theorem 5.19: how far above its mean the time average of any of `functions` functions
        can lie, if each reads `memory` steps of `neurons` and has |f| ≤ `bound`.

        The theorem leaves c′ and c″ unstated. These are the explicit quantities of its proof.
        """
        return self._bound_deviation(x, bound, functions, is_matrix=False)

    def matrix_deviation(self, x: float, *, bound: float = 1.0, functions: int = 1) -> Deviation:
        """Theorem 5.20: the same for the spectral norm of the centred matrix of products fg.

        Here too `bound` limits each |f|, and the constants are those of the proof.
        """
        return self._bound_deviation(x, bound, functions, is_matrix=True)

    def _bound_deviation(self, x: float, bound: float, count: int, is_matrix: bool) -> Deviation:
        """Apply Hoeffding's or Tropp's inequality to the odd and to the even blocks.

        `norms` is √Σ|J_n|² over the odd blocks plus the same over the even ones.
        """
        x = validate_number("x", x, 0, 1e100, "(]")
        bound = validate_number("bound", bound, 0, 1e100)
        count = validate_integer("functions", count, 1)
        k, last_size = divmod(self.length, 2 * self.grid)
        norms = math.sqrt(k * self.grid**2 + last_size**2) + math.sqrt(k) * self.grid
        scale = math.sqrt(8 * x) * 2 * count * bound if is_matrix else math.sqrt(2 * x)
        probability = self.failure_bound + (4 if is_matrix else 2) * count * math.exp(-x)
        return Deviation(scale * bound * (norms / self.length), probability, x, bound, count)

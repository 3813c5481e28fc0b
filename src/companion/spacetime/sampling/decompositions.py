"""Space-time decompositions (Assumption 5.4), and what follows from any one of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain, count, islice

import numpy as np
from numpy.typing import ArrayLike

from companion._numerics import bisect_predicate
from companion._validation import (
    Seed,
    check_size_limit,
    format_value,
    make_rng,
    to_python_scalar,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.results import Table
from companion.spacetime.sampling import genealogies
from companion.spacetime.sampling.terms import SLOW_DECAY, TOLERANCE, Site, Term, TermCache
from companion.studies import track_progress

type Neurons = Iterable[Hashable] | None
type Past = ArrayLike | Callable[[Hashable, int], int]
MAX_THETA = 50.0
MAX_REBUILT_SITES = 10**8


class Decomposition[Neuron: Hashable](ABC):
    """A transition probability as a mixture, p_i(x) = Σ_S λ_i(S) p_i^S(x) (Assumption 5.4).

    To write your own, define `terms` and set `neurons`. Suprema are taken over `neurons`, so an
    `infinite` network lists there one neuron of each kind. The rest is inherited.

    >>> class Echo(Decomposition):
    ...     def terms(self, neuron):
    ...         return [Term(0.6, [], lambda x: 0.5), Term(0.4, [(0, -2)], lambda x: x[0])]
    >>> Echo().sparsity, Echo().rebuild([1, 0]), Echo().perfect_sample(5, rng=0).shape
    (0.4, 0.7, (5, 1))
    """

    neurons: Sequence[Neuron] = (0,)  # type: ignore[assignment]
    infinite = False

    @abstractmethod
    def terms(self, neuron: Neuron) -> Iterable[Term]:
        """The terms of `neuron`: a list, or a generator that may be infinite."""

    @cached_property
    def _cached_terms(self) -> Callable[[Hashable], TermCache]:
        return cache(lambda neuron: TermCache(partial(self.terms, self._validate_neuron(neuron))))

    def __getstate__(self) -> dict[str, object]:
        """Omit the ``_cached_*`` attributes, which hold closures that cannot be pickled."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_cached_")}

    @cached_property
    def _columns(self) -> dict[Hashable, int]:
        labels = self.neurons if isinstance(self.neurons, Sequence | np.ndarray) else ()
        if not len(labels) or len(set(labels)) != len(labels):
            raise ValueError(f"neurons must list distinct labels; got {format_value(self.neurons)}")
        return {label: column for column, label in enumerate(labels)}

    def _validate_neuron(self, neuron: object) -> Neuron:
        """Return the model's label that equals `neuron`. Booleans are a mask, and are refused."""
        if isinstance(neuron, Hashable) and not isinstance(neuron, bool):
            if self.infinite:
                return neuron  # type: ignore[return-value]
            if neuron in self._columns:
                return self.neurons[self._columns[neuron]]
        allowed = "a label" if self.infinite else f"among {format_value(self.neurons)}"
        raise ValueError(f"a neuron must be {allowed}; got {format_value(neuron)}")

    def _choose_term(self, neuron: Neuron, uniform: float) -> Term:
        return self._cached_terms(neuron).choose_term(uniform)

    def _make_draw(self, rng: Seed) -> genealogies.Draw:
        """Return a function that makes new choices for a site, from the next two uniforms."""
        generator = make_rng(rng)
        uniform_pairs = chain.from_iterable(generator.random((32, 2)).tolist() for _ in count())

        def draw(site: Site) -> genealogies.Choices:
            term_uniform, value_uniform = next(uniform_pairs)
            term = self._choose_term(site[0], term_uniform)  # type: ignore[arg-type]
            parents = [(j, site[1] + s) for j, s in term.sites] if len(term.sites) else ()
            return term, parents, value_uniform

        return draw

    def table(self, neuron: Hashable = 0, rows: int = 12) -> Table:
        """The first `rows` neighbourhoods of `neuron`, with their sizes and weights."""
        rows = validate_integer("rows", rows, 1, 1000)
        terms = list(islice(self._cached_terms(neuron).generate_terms(), rows))
        names = [" ".join(f"({j},{s})" for j, s in term.sites[:4]) or "∅" for term in terms]
        names = [name + " …" * (len(term.sites) > 4) for name, term in zip(names, terms)]
        sizes = [len(term.sites) for term in terms]
        weights = [term.weight for term in terms]
        return Table({"neighbourhood S": names, "size": sizes, "weight λ(S)": weights})

    def rebuild(self, past: Past, neuron: Hashable = 0) -> float:
        """p_i(x), summed from the mixture. `past` is an array [time, neuron], oldest row first and
        preceded by silence, or a function of (neuron, time) for times of −1 or earlier."""
        if not callable(past):
            if self.infinite:
                raise TypeError("past must be a function of (neuron, time) in an infinite network")
            rows = validate_past(past, len(self._columns)).astype(int).tolist()
            get_column = lambda j: self._columns[self._validate_neuron(j)]
            past = lambda j, s: rows[s][get_column(j)] if -s <= len(rows) else 0
        probability = site_count = 0.0
        remaining_weight = 1.0
        for term in self._cached_terms(neuron).generate_terms():
            probability += term.weight * term.chance(past(j, s) for j, s in term.sites)
            if (remaining_weight := remaining_weight - term.weight) < 1e-13:
                break
            site_count += len(term.sites) + 10
            check_size_limit("the sites read", site_count, MAX_REBUILT_SITES, SLOW_DECAY)
        validate_number("the sum of the weights", 1 - remaining_weight, 1 - 1e-9, 1 + 1e-9)
        return float(probability)

    def _compute_phis(self, theta: float) -> Iterable[float]:
        """Return φ_i(θ) for each of `neurons`. Subclasses override this with closed forms."""
        return [self._cached_terms(neuron).compute_phi(theta) for neuron in self._columns]

    def phi(self, theta: float) -> float:
        """φ(θ) of (5.17): the largest Σ_S |S| exp(θ T(S)) λ_i(S), with T(S) the largest lag."""
        with np.errstate(over="ignore"):
            return float(max(self._compute_phis(validate_number("theta", theta, 0))))

    @cached_property
    def sparsity(self) -> float:
        """m̄ of (5.12): the largest mean size of a neuron's neighbourhood."""
        return self.phi(0)

    @cached_property
    def theta_limit(self) -> float:
        """The θ at which φ reaches 1, capped at 50. Assumption 5.13 holds below it."""
        high = MAX_THETA if self.sparsity < 1 else 0.0
        return bisect_predicate(lambda theta: self.phi(theta) < 1, high)[0]

    def laplace_bound(self, theta: float) -> float:
        """Theorem 5.14: E exp(θT) ≤ sup λ_i(∅) / (1 − φ(θ)). Infinite if φ(θ) ≥ 1."""
        return math.inf if (phi := self.phi(theta)) >= 1 else self._max_empty_weight / (1 - phi)

    @cached_property
    def _max_empty_weight(self) -> float:
        """sup λ_i(∅). In a linear model, building the terms of ∅ checks (5.4) or (5.7)."""
        caches = map(self._cached_terms, self.neurons)
        return max(sum(term.weight for term in c.terms if not len(term.sites)) for c in caches)

    def require_sparse(self) -> None:
        """Raise ValueError unless the decomposition exists and Assumption 5.11 holds."""
        if self.sparsity > 1 - TOLERANCE:
            raise ValueError(
                "perfect simulation needs a mean neighbourhood size m̄ below 1 (Assumption 5.11); "
                f"this decomposition has m̄ = {self.sparsity:.6g}"
            )
        self._max_empty_weight  # noqa: B018 (evaluated for its validation)

    def window(self, neurons: Neurons = None) -> list[Hashable]:
        """`neurons` as a validated list. None stands for all those of a finite network."""
        if neurons is None and not self.infinite:
            return list(self._columns)
        if not isinstance(neurons, Iterable):
            raise TypeError(f"neurons must list those to show, as range(10) does; got {neurons!r}")
        labels = list(islice(neurons, genealogies.MAX_GENEALOGY + 1))
        validate_integer("the number of neurons", len(labels), 1, genealogies.MAX_GENEALOGY)
        return [self._validate_neuron(to_python_scalar(label)) for label in labels]

    def perfect_sample(self, n: int, *, neurons: Neurons = None, rng: Seed = None) -> np.ndarray:
        """`n` steps of the stationary process, exact from the first: a bool array [time, neuron].

        `neurons` selects the columns. Other neurons are simulated where they are ancestors.
        """
        n = validate_integer("n", n)
        neurons = self.window(neurons)
        self.require_sparse()
        check_size_limit("the sites", n * len(neurons), genealogies.MAX_SITES // 2, "ask for fewer")
        sites = ((j, t) for t in track_progress(range(n), "Perfect sample") for j in neurons)
        values = genealogies.evaluate_sites(sites, self._make_draw(rng), self.sparsity)
        return genealogies.to_raster(values, range(n), neurons)

    def genealogy(self, *sites: Site, rng: Seed = None) -> genealogies.Genealogy:
        """Simulate `sites`, each a pair (neuron, time), and return their whole `Genealogy`.

        The default is the first neuron at time 0. Sites share the ancestors they have in common.
        """
        if not all(isinstance(site, tuple | list) and len(site) == 2 for site in sites):
            raise TypeError(f"each site must be a pair (neuron, time); got {format_value(sites)}")
        sites = sites or ((self.neurons[0], 0),)
        neurons = self.window(neuron for neuron, _ in sites)
        times = [validate_integer("time", time, -(10**15), 10**15) for _, time in sites]
        self.require_sparse()
        return genealogies.trace_genealogy(zip(neurons, times), self._make_draw(rng), self.sparsity)


@dataclass(frozen=True, eq=False)
class Lattice(Decomposition[int]):
    """An infinite network with a neuron at each integer.

    Each has the terms of the neuron `centre` of the finite decomposition `pattern`, translated.
    """

    pattern: Decomposition[int]
    centre: int
    infinite = True

    def __post_init__(self) -> None:
        if not isinstance(pattern := self.pattern, Decomposition) or pattern.infinite:
            raise TypeError(f"pattern must be a finite Decomposition; got {format_value(pattern)}")
        vars(self)["centre"] = pattern._validate_neuron(validate_integer("centre", self.centre))

    def _validate_neuron(self, neuron: object) -> int:
        return validate_integer("a neuron", neuron, -(10**15), 10**15)

    def _translate_term(self, neuron: int, term: Term) -> Term:
        sites = [(j + neuron - self.centre, s) for j, s in term.sites]  # type: ignore[operator]
        return Term(term.weight, sites, term.probability)

    def terms(self, neuron: int) -> Iterator[Term]:
        neuron = self._validate_neuron(neuron)
        return (self._translate_term(neuron, term) for term in self.pattern.terms(self.centre))

    def _choose_term(self, neuron: int, uniform: float) -> Term:
        return self._translate_term(neuron, self._cached_terms(self.centre).choose_term(uniform))

    def _compute_phis(self, theta: float) -> Iterable[float]:
        return [dict(zip(self.pattern.neurons, self.pattern._compute_phis(theta)))[self.centre]]


def validate_past(past: ArrayLike, neuron_count: int) -> np.ndarray:
    """Return `past` as a bool array [time, neuron]. One neuron's may be flat, or a string."""
    rows = validate_floats("past", list(past) if isinstance(past, str) else past, 0, 1)
    if rows.ndim == 1 and (neuron_count == 1 or not rows.size):
        rows = rows.reshape(-1, neuron_count)
    if rows.ndim != 2 or rows.shape[1] != neuron_count or (rows % 1).any():
        expected = f"zeros and ones, [time, {neuron_count}]"
        raise ValueError(f"past must be {expected}; got {format_value(past)}")
    return rows.astype(bool)

"""Perfect simulation site by site: backward through a genealogy, then forward through its values.

A `Draw` makes the random choices of one site: its term, its parents and its uniform U². The
functions here give the results of `reference.sampling.simulate_perfectly` on the same choices.
They take the `sparsity` m̄ only to report it when a size limit is exceeded.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from companion.neurons.adjacency import DiGraph
from companion.results import Displayable, Drawable
from companion.spacetime.sampling.terms import Site, Term

type Choices = tuple[Term, Sequence[Site], float]
type Draw = Callable[[Site], Choices]
MAX_SITES = 4_000_000
MAX_GENEALOGY = 500_000


@dataclass(frozen=True, repr=False)
class Genealogy(Drawable):
    """The ancestors that determine some sites, each a pair (neuron, time).

    ``generations[0]`` holds those sites and ``generations[n]`` is the set Aⁿ of ancestors first
    met after n steps. ``parents[site]`` is a site's neighbourhood and ``values[site]`` its value.
    """

    generations: tuple[tuple[Site, ...], ...]
    parents: Mapping[Site, tuple[Site, ...]] = field(hash=False)
    values: Mapping[Site, int] = field(hash=False)

    @property
    def size(self) -> int:
        """The number of ancestors, apart from the requested sites."""
        return len(self.parents) - len(self.generations[0])

    @property
    def depth(self) -> int:
        """N of Proposition 5.12: the index of the first empty generation."""
        return len(self.generations)

    @property
    def length(self) -> int:
        """T of Theorem 5.14: the time from the oldest ancestor to the oldest requested site."""
        return min(t for _, t in self.generations[0]) - min(t for _, t in self.parents)

    def to_networkx(self) -> DiGraph:
        """Edges lead from a site to its parents. Nodes have a `generation` and a `value`."""
        import networkx as nx

        graph = nx.DiGraph()
        for generation, sites in enumerate(self.generations):
            for site in sites:
                graph.add_node(site, generation=generation, value=self.values[site])
        graph.add_edges_from((site, p) for site, parents in self.parents.items() for p in parents)
        return graph

    def figure(self) -> Displayable:
        """The sites by time and neuron, with their values and an arrow to each parent."""
        from companion.spacetime.sampling._figures import draw_genealogy

        return draw_genealogy(self.to_networkx())

    def __repr__(self) -> str:
        return f"Genealogy(size={self.size}, depth={self.depth}, length={self.length})"


def check_genealogy_size(size: int, limit: int, sparsity: float) -> None:
    """Raise ValueError if `size` sites exceed `limit`."""
    if size > limit:
        raise ValueError(
            f"the genealogy exceeded the limit of {limit:,} sites, with m̄ = {sparsity:.10g}; "
            "no sample is returned, since a truncated genealogy would bias it"
        )


def evaluate_sites(sites: Iterable[Site], draw: Draw, sparsity: float) -> dict[Site, int]:
    """Return the values of `sites` and all their ancestors, calling `draw` once for each.

    This is a memoised depth-first recursion, with an explicit stack since genealogies can be deep.
    """
    values: dict[Site, int] = {}
    pending: dict[Site, Choices] = {}  # the sites whose parents are being evaluated
    for root in sites:
        stack = [root]
        while stack:
            if (site := stack.pop()) in values:
                continue
            term, parents, uniform = choices = pending.pop(site, None) or draw(site)
            if parents and (missing := [parent for parent in parents if parent not in values]):
                pending[site] = choices
                stack += [site, *reversed(missing)]
                check_genealogy_size(len(pending), MAX_GENEALOGY, sparsity)
                check_genealogy_size(len(values), MAX_SITES, sparsity)
            else:
                probability = term.chance([values[parent] for parent in parents] if parents else ())
                values[site] = 1 if uniform < probability else 0
    return values


def trace_genealogy(sites: Iterable[Site], draw: Draw, sparsity: float) -> Genealogy:
    """Draw the ancestors of `sites` by generation, then evaluate them in order of time."""
    choices: dict[Site, Choices] = {}
    generations = []
    while generation := tuple(dict.fromkeys(site for site in sites if site not in choices)):
        check_genealogy_size(len(choices) + len(generation), MAX_GENEALOGY, sparsity)
        generations.append(generation)
        choices.update(zip(generation, map(draw, generation)))
        sites = [parent for site in generation for parent in choices[site][1]]
    parents = {site: tuple(choices[site][1]) for site in choices}
    values = evaluate_sites(sorted(choices, key=lambda s: s[1]), choices.__getitem__, sparsity)
    return Genealogy(tuple(generations), parents, values)


def to_raster(values: Mapping[Site, int], times: range, neurons: Sequence[Hashable]) -> np.ndarray:
    """Return the `values` of `neurons` at `times`, as a bool array [time, neuron]."""
    flat = np.fromiter((values[j, t] for t in times for j in neurons), bool)
    return flat.reshape(len(times), len(neurons))

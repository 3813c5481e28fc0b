"""Dictionaries: the functions of the recent past whose combinations approximate p_i (5.27)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from companion._kernels.gram_matrices import compute_window_any, compute_window_counts
from companion._validation import (
    check_size_limit,
    format_value,
    validate_choice,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.results import Immutable

MAX_MEMORY = 1_000
MAX_FUNCTIONS = 4_000
BLOCK_CELLS = 2**20
type Entry = tuple[str, int]  # a function's name, and the one neuron that it reads or -1


class Dictionary(Immutable, ABC):
    """Functions of the last `memory` bins, after the constant 1 if `spontaneous`."""

    memory: int
    spontaneous: bool

    def __post_init__(self) -> None:
        vars(self)["memory"] = validate_integer("memory", self.memory, 1, MAX_MEMORY)
        validate_choice("spontaneous", self.spontaneous, [True, False])

    @property
    def sup_norm(self) -> float:
        """‖Φ‖∞, the largest absolute value that a function can take."""
        return 1.0

    @abstractmethod
    def _list_entries(self, neurons: int) -> list[Entry]: ...

    @abstractmethod
    def _evaluate(self, raster: np.ndarray) -> np.ndarray:
        """[past, function] for every `memory` consecutive bins of `raster` [time, neuron]."""

    def _count_functions(self, neurons: int) -> int:
        return neurons

    def size(self, neurons: int) -> int:
        """M, the number of functions for this number of observed `neurons`."""
        neurons = validate_integer("neurons", neurons, 1)
        size = self._count_functions(neurons) + bool(self.spontaneous)
        check_size_limit("the dictionary's size", size, MAX_FUNCTIONS, "use fewer functions")
        return size

    def describe(self, neurons: int) -> list[Entry]:
        """The name of each function, and the neuron that it reads (−1 if none or several)."""
        self.size(neurons)  # checks the size limit
        return [("constant", -1)] * bool(self.spontaneous) + self._list_entries(neurons)

    def _build_design(self, raster: np.ndarray) -> np.ndarray:
        values = self._evaluate(raster)
        return np.hstack([np.ones((len(values), int(self.spontaneous))), values])

    def _iterate_design(self, trial: np.ndarray) -> Iterator[np.ndarray]:
        """The design matrix [time, function] of a trial, in blocks of rows."""
        neurons = trial.shape[1]
        row_count = max(BLOCK_CELLS // max(self.size(neurons), self.memory * neurons // 8), 1)
        for start in range(0, len(trial) - self.memory, row_count):
            yield self._build_design(trial[:-1][start : start + row_count + self.memory - 1])


@dataclass(frozen=True)
class ShortMemory(Dictionary):
    """Example 5.21: for each neuron, 1 if it spiked in the last `memory` bins and otherwise 0.

    The example has no constant. Set `spontaneous=True` if the links are to be interpreted.
    """

    memory: int = 3
    spontaneous: bool = False

    def _list_entries(self, neurons: int) -> list[Entry]:
        return [("any spike", j) for j in range(neurons)]

    def _evaluate(self, raster: np.ndarray) -> np.ndarray:
        return compute_window_any(raster, self.memory)


@dataclass(frozen=True)
class Cumulative(Dictionary):
    """Examples 5.22 to 5.24: each neuron's number of spikes in each piece of the recent past.

    The last `memory` bins are cut into pieces of `width` bins, the textbook's η. Width 1 is the
    Hawkes dictionary. The constant comes first, then each neuron's pieces, most recent first.

    >>> Cumulative(memory=4, width=2).describe(neurons=1)
    [('constant', -1), ('lags 1–2', 0), ('lags 3–4', 0)]
    """

    memory: int = 10
    width: int = 1
    spontaneous: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["width"] = validate_integer("width", self.width, 1, self.memory)
        if self.memory % self.width:
            raise ValueError(f"width must divide the memory, {self.memory}; got {self.width}")

    @property
    def pieces(self) -> int:
        """L, the number of functions for each neuron."""
        return self.memory // self.width

    @property
    def sup_norm(self) -> float:
        """‖Φ‖∞ is the width, since every bin of a piece may hold a spike."""
        return float(self.width)

    def _count_functions(self, neurons: int) -> int:
        return neurons * self.pieces

    def _list_entries(self, neurons: int) -> list[Entry]:
        ends = range(self.width, self.memory + 1, self.width)
        lags = [f"lags {e - self.width + 1}–{e}" if self.width > 1 else f"lag {e}" for e in ends]
        return [(lag, j) for j in range(neurons) for lag in lags]

    def _evaluate(self, raster: np.ndarray) -> np.ndarray:
        return compute_window_counts(raster, self.memory, self.width)


@dataclass(frozen=True)
class Functions(Dictionary):
    """User-defined `functions` of the last `memory` bins, by name, with values within ±`bound`.

    Each is called on many pasts, as an array [bin, neuron, case] in which `x[-1, j]` is neuron j's
    latest bin, and returns one number for each case. `sources` maps a name to the neuron that the
    function reads, which makes it an edge of the interaction graph.

    >>> from companion.spacetime import moments
    >>> both = Functions({"0 then 1": lambda x: x[-2, 0] * x[-1, 1]}, memory=2)
    >>> moments([[1, 0], [0, 1], [1, 0], [0, 0]], both).gram.tolist()
    [[1.0, 0.5], [0.5, 0.5]]
    """

    functions: Mapping[str, Callable[[np.ndarray], ArrayLike]] = field(repr=False)
    memory: int
    bound: float = 1.0
    spontaneous: bool = True
    sources: Mapping[str, int] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_number("bound", self.bound, 1e-6, 1e6)
        functions = dict(self.functions) if isinstance(self.functions, Mapping) else {}
        if not functions or not all(map(callable, functions.values())):
            value = format_value(self.functions)
            raise TypeError(f"functions must be a dict from name to function; got {value}")
        if not isinstance(self.sources, Mapping) or self.sources.keys() - functions.keys():
            raise ValueError(f"sources must map functions' names to neurons; got {self.sources}")
        self.__setstate__({"functions": functions, "sources": dict(self.sources)})

    @property
    def sup_norm(self) -> float:
        """‖Φ‖∞ is `bound`, or 1 if the constant exceeds it."""
        return float(max(self.bound, self.spontaneous))

    def _count_functions(self, neurons: int) -> int:
        return len(self.functions)

    def _list_entries(self, neurons: int) -> list[Entry]:
        sources = dict.fromkeys(self.functions, -1)
        for name, source in self.sources.items():
            sources[name] = validate_integer(f"sources[{name!r}]", source, 0, neurons - 1)
        return [(str(name), source) for name, source in sources.items()]

    def _evaluate(self, raster: np.ndarray) -> np.ndarray:
        case_count = len(raster) - self.memory + 1
        pasts = sliding_window_view(np.asfortranarray(raster, float), case_count, axis=0)
        columns = []
        for name, function in self.functions.items():
            try:
                values = function(pasts)
            except (IndexError, TypeError, ValueError) as error:
                shape = f"an array [bin, neuron, case] of shape {pasts.shape}"
                raise ValueError(f"{name!r} must work on {shape}: {error}") from error
            column = validate_floats(f"the values of {name!r}", values, -self.bound, self.bound)
            if column.shape != (case_count,):
                advice = "reduce over the bins only, as in x[:, j].sum(axis=0)"
                raise ValueError(f"{name!r} must return one number for each case; {advice}")
            columns.append(column)
        return np.transpose(columns)

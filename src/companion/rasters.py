"""Conversion and validation of spike rasters and neuron labels."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal, Self, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import check_size_limit, format_value, to_python_scalar

MAX_CELLS = 10**9
type Spikes = ArrayLike | Sequence[ArrayLike]  # one raster [time, neuron], or several trials
type Labels = tuple[Hashable, ...]
type LabelsLike = Iterable[Hashable] | None


class NamedRaster(np.ndarray):
    """An array [time, neuron] with the `names` of its columns.

    Indexing, `copy` and pickling keep the names. Other operations may move columns, and drop them.
    """

    names: Labels | None = None

    def __getitem__(self, key: object) -> np.ndarray:  # type: ignore[override]
        result = np.asarray(self)[key]  # type: ignore[call-overload]
        rows, columns = key if isinstance(key, tuple) and len(key) == 2 else (key, slice(None))
        is_selection = (
            not isinstance(rows, tuple) and rows is not None and np.asarray(rows).ndim <= 1
        )
        if self.names and is_selection and np.ndim(result) == 2:
            indices = np.arange(len(self.names))[columns]
            if indices.shape == result.shape[1:] and len(set(indices)) == len(indices):
                return attach_names(result, tuple(self.names[k] for k in indices))
        return result

    def __array_wrap__(  # type: ignore[override]
        self, array: np.ndarray, context: object = None, return_scalar: bool = False, /
    ) -> np.ndarray:
        return array[()] if return_scalar else array

    def copy(self, order: Literal["K", "A", "C", "F"] | None = "C") -> Self:
        return cast(Self, attach_names(np.array(self, order=order), self.names))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[object, ...]:
        return attach_names, (np.asarray(self), self.names)


def attach_names(raster: np.ndarray, names: Labels | None) -> np.ndarray:
    """Return a `NamedRaster` view of `raster`, or `raster` itself if `names` is None."""
    if names is None:
        return raster
    view = raster.view(NamedRaster)
    view.names = names
    return view


def as_trials(spikes: Spikes, neurons: int | None = None) -> list[np.ndarray]:
    """Convert `spikes`, one or several trials, to a list of bool arrays [time, neuron].

    A trial is an array, nested lists, a pandas or Polars frame or a SciPy sparse matrix of zeros
    and ones. Several trials are a list of these or an array [trial, time, neuron]. A raster with
    more neurons than bins raises ValueError as transposed, unless `neurons` equals their number.
    Named columns are put in the order of the first trial.

    >>> [trial.shape for trial in as_trials([[0, 1], [1, 0], [0, 0]])]
    [(3, 2)]
    """
    return _read_rasters(spikes, neurons)[0]


def _read_rasters(spikes: Spikes, neurons: int | None) -> tuple[list[np.ndarray], Labels | None]:
    """Return the trials of `as_trials`, and the names of their columns if they have any."""
    inputs = list(spikes) if isinstance(spikes, Iterable) and get_ndim(spikes) == 3 else [spikes]
    cell_count = sum(math.prod(getattr(t, "shape", ())) for t in inputs if hasattr(t, "tocsr"))
    check_size_limit("bins × neurons", cell_count, MAX_CELLS, "pass fewer bins or neurons")
    trials = [_convert_raster(trial) for trial in inputs]
    names, orders = align_trials("spikes", [_get_column_names(trial) for trial in inputs])
    trials = [trial[:, order] if order else trial for trial, order in zip(trials, orders)]
    shapes = [trial.shape for trial in trials]
    if len({shape[1] for shape in shapes}) != 1:
        raise ValueError(
            "spikes must hold trials [time, neuron] with the same neurons; got the shapes "
            f"{format_value(shapes)}. If rows are neurons, transpose each trial"
        )
    bin_count, column_count = shapes[0]
    if column_count > bin_count and column_count != neurons and len(set(shapes)) == 1:
        raise ValueError(
            f"spikes must be [time, neuron], but {bin_count:,} bins of {column_count:,} neurons "
            f"looks transposed; pass spikes.T, or labels=range({column_count}) if it is right"
        )
    return trials, names


def as_named_trials(spikes: Spikes, labels: LabelsLike) -> tuple[list[np.ndarray], Labels]:
    """Return `as_trials(spikes)` and the neuron labels: `labels`, or else those of `spikes`.

    Labels that are the column names in another order reorder the columns. Others rename them.
    """
    labels = None if labels is None else _convert_labels(labels)
    trials, names = _read_rasters(spikes, None if labels is None else len(labels))
    labels = validate_labels(names if labels is None else labels, trials[0].shape[1])
    order = find_permutation(names, labels) if is_named(names) else None
    return [trial[:, order] if order else trial for trial in trials], labels


def as_matched_trials(spikes: Spikes, labels: Labels) -> list[np.ndarray]:
    """Return `as_trials(spikes)` for a model of the neurons `labels`, matched by `match_names`."""
    trials, names = _read_rasters(spikes, len(labels))
    order = match_names("spikes", names, labels)
    return [trial[:, order] if order else trial for trial in trials]


def _get_column_names(trial: object) -> Labels | None:
    names = getattr(trial, "columns", getattr(trial, "names", None))
    return None if names is None else _convert_labels(names)


def is_named(names: Labels | None) -> bool:
    """Whether `names` differ from the default 0, 1, ..."""
    return names is not None and names != tuple(range(len(names)))


def find_permutation(names: Labels | None, labels: Labels) -> list[int] | None:
    """The index in `names` of each label, or None unless they are `labels` in another order."""
    indices = {name: index for index, name in enumerate(names or ())}
    is_permutation = len(names or ()) == len(indices) and indices.keys() == set(labels)
    return [indices[label] for label in labels] if is_permutation and names != labels else None


def match_names(name: str, names: Labels | None, labels: Labels) -> list[int] | None:
    """`find_permutation` for the argument `name`. Raise ValueError if the two sides name
    different neurons. If either has no names, None says to match by index."""
    order = find_permutation(names, labels)
    if order is None and names != labels and is_named(names) and is_named(labels):
        raise ValueError(
            f"{name} must name the neurons {format_value(labels)}; got {format_value(names)}"
        )
    return order


def order_by_labels[T](name: str, value: T, labels: Labels) -> T | list[object]:
    """The entries of a dict or pandas Series in the order of `labels`. Other values are kept."""
    if not hasattr(value, "items"):
        return value
    pairs = list(value.items())
    order = match_names(name, _convert_labels(key for key, _ in pairs), labels)
    return [pairs[k][1] for k in order or range(len(pairs))]


def align_trials(
    name: str, trial_names: Sequence[Labels | None]
) -> tuple[Labels | None, list[list[int] | None]]:
    """The neuron names of the first named trial, and each trial's `find_permutation` to them."""
    labels = next(filter(None, trial_names), ())
    orders = [find_permutation(names, labels) for names in trial_names]
    for names, order in zip(trial_names, orders):
        if (names != labels and not order) if names else any(orders):
            raise ValueError(
                f"{name} must name the same neurons in every trial, silent ones too; "
                f"got {format_value(labels)} and {format_value(names)}"
            )
    return labels or None, orders


def view_windows(raster: np.ndarray, bins: int) -> np.ndarray:
    """Return a view [time, bins × neuron] whose row t is `raster[t : t + bins]`, flattened.

    A 32-bit NumPy rejects even a view larger than 2 GB, so pass a long raster in chunks.
    """
    view = np.lib.stride_tricks.sliding_window_view(raster, (bins, raster.shape[1]))
    return view.reshape(len(view), -1)


def get_ndim(value: object) -> int:
    """The number of axes of `value`, whose nested lists may have unequal lengths."""
    if isinstance(value, list | tuple):
        return 1 + (get_ndim(value[0]) if value else 0)
    return 2 if isinstance(value, Mapping) else np.ndim(cast(ArrayLike, value))


def _convert_raster(trial: object) -> np.ndarray:
    if hasattr(trial, "tocsr") and getattr(trial, "ndim", 0) == 2:
        sparse = trial.tocsr(copy=True)
        sparse.sum_duplicates()
        _validate_binary(sparse.data)
        trial = sparse.astype(bool).toarray()
    if np.ma.is_masked(trial):
        raise ValueError("spikes must have no masked bins; split it into trials at the gaps")
    try:
        array = np.asarray(trial)
        array = array.astype(float) if array.dtype == object else array
    except TypeError, ValueError:
        array = np.empty(0)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise ValueError(
            "spikes must be a non-empty table [time, neuron] of zeros and ones, or a list of such "
            f"trials; got {format_value(trial)}. For spike times, call bin_spikes first"
        )
    return _validate_binary(array)


def _validate_binary(values: np.ndarray) -> np.ndarray:
    binary = values.astype(bool, copy=False)
    if binary is not values and (is_invalid := binary != values).any():
        raise ValueError(
            f"spikes must be binary (0 or 1); got {values[is_invalid][0]}. "
            "For counts pass spikes > 0; for spike times, call bin_spikes first"
        )
    return binary


def _convert_labels(labels: object) -> Labels:
    if isinstance(labels, set | frozenset):
        raise ValueError(f"labels must have an order; got the set {format_value(labels)}")
    return tuple(map(to_python_scalar, labels if isinstance(labels, Iterable) else [labels]))


def validate_labels(labels: LabelsLike, size: int) -> Labels:
    """Return `labels` as a tuple of `size` distinct names. None gives 0, 1, ..."""
    names = _convert_labels(range(size) if labels is None else labels)
    if len(names) != size or len({name for name in names if isinstance(name, Hashable)}) != size:
        raise ValueError(f"labels must be {size} distinct names; got {format_value(names)}")
    return names


def get_neuron_index(name: str, neuron: Hashable, labels: Sequence[Hashable]) -> int:
    """Return the index of `neuron` in `labels`, or raise ValueError for the argument `name`.

    If all labels are strings, an integer is an index, unless it spells another neuron's label.
    """
    if isinstance(neuron, int | np.integer) and all(isinstance(label, str) for label in labels):
        index = int(neuron)
        if 0 <= index < len(labels) and (str(index) not in labels or labels[index] == str(index)):
            return index
    if not isinstance(neuron, Hashable) or neuron not in labels:
        allowed = format_value(labels)
        raise ValueError(f"{name} must be one of the neurons {allowed}; got {format_value(neuron)}")
    return labels.index(neuron)

"""Conversion between matrices [source, target] and labelled graphs."""

from typing import TYPE_CHECKING

import numpy as np

from companion._validation import check_size_limit, format_value, validate_floats
from companion.rasters import Labels

if TYPE_CHECKING:
    import networkx as nx

MAX_NEURONS = 4000
type DiGraph = nx.DiGraph


def build_digraph(labels: Labels, has_edge: np.ndarray, **attributes: np.ndarray) -> DiGraph:
    """A networkx graph on `labels`. `has_edge` and each edge attribute are [source, target]."""
    import networkx as nx

    graph = nx.empty_graph(labels, nx.DiGraph)
    for j, i in np.argwhere(has_edge):
        graph.add_edge(labels[j], labels[i], **{k: v.item(j, i) for k, v in attributes.items()})
    return graph


def read_weights(name: str, weights: object) -> tuple[np.ndarray, Labels | None]:
    """Convert the argument `name` to a matrix [source, target], and its labels if it has any.

    `weights` is a matrix, dense or sparse, a pandas frame or a networkx graph. Integer nodes are
    sorted, and other nodes keep their insertion order.
    """
    labels = None
    columns = getattr(weights, "columns", ())
    if hasattr(weights, "nodes"):
        is_numbered = all(isinstance(node, int | np.integer) for node in weights.nodes)
        labels = tuple(sorted(weights.nodes) if is_numbered else weights.nodes)
    size = max(getattr(weights, "shape", None) or [len(labels or ())])
    check_size_limit("the number of neurons", size, MAX_NEURONS, "use a part of the network")
    if labels is not None:
        import networkx as nx

        weights = nx.to_numpy_array(weights, nodelist=labels)
    elif hasattr(weights, "loc") and set(getattr(weights, "index", ())) == set(columns):
        labels = tuple(columns)
        weights = weights.loc[columns]
    dense = weights.toarray() if hasattr(weights, "toarray") else weights
    matrix = validate_floats(name, dense, -1e100, 1e100)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not matrix.size:
        raise ValueError(f"{name} must be square, [source, target]; got the shape {matrix.shape}")
    if matrix.diagonal().any():
        raise ValueError(f"{name} must have a zero diagonal; got {format_value(matrix.diagonal())}")
    return matrix, labels

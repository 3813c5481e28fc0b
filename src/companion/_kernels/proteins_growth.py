"""Growth of suffix trees, one level at a time for all positions of a family.

With A letters, ``codes[position]`` holds the sequences end to end: 0 to A − 1 are letters, A is an
unknown residue, and A + 1 is the separator before each sequence. Neither A nor A + 1 matches a
context, so no count crosses them.

A tree is two arrays [node, letter], with nodes in breadth-first order from the root, 0.
`children` is the node one letter further into the past, or 0 if none; `counts` is N(w, a).
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from companion._numerics import compute_max_log_likelihood

BATCH_CELLS = 1 << 17
TOLERANCE = 1 - 1e-12  # factor on thresholds, so that an equal fraction passes despite rounding


def count_next_letters(codes: np.ndarray, path: Sequence[Sequence[int]], size: int) -> np.ndarray:
    """Return N(w, a) as [letter], for A = `size`. `path` lists w's sets of codes, newest first.

    Each lag keeps the positions that still match. Equals `reference.proteins.count_next_letters`.
    """
    positions = np.flatnonzero(codes < size)
    for lag, letters in enumerate(path, 1):
        positions = positions[np.isin(codes[positions - lag], letters)]
    return np.bincount(codes[positions], minlength=size)


def find_parents(children: np.ndarray) -> np.ndarray:
    """Return the parent of each node as [node]: ``context[1:]``. The root is its own parent."""
    parents = np.zeros(len(children), np.intp)
    nodes, letters = np.nonzero(children)
    parents[children[nodes, letters]] = nodes
    return parents


def grow_tree(
    codes: np.ndarray,
    size: int,
    min_counts: Sequence[float],
    r_max: float,
    before_level: Callable[[int], None],
) -> tuple[np.ndarray, np.ndarray]:
    """Return `children` and `counts` of the tree with N(w) ≥ ``min_counts[k - 1]`` at depth k.

    Every position tracks the node of the current level that matches its past. The key
    (node, next older letter) names a candidate child, so one `bincount` counts a whole level.
    Positions of infrequent candidates drop out, and siblings merge at a loss below `r_max`.
    `size` is A. `before_level` receives the number of nodes before each level is allocated.

    Equals `reference.proteins.fit_spst`. With `r_max` = 0 it gives the candidates of `fit_pst`.
    """
    width = size + 2
    positions = np.flatnonzero(codes < size)
    nodes = np.zeros(len(positions), np.intp)  # numbered from 0 within the current level
    counts = [np.bincount(codes[positions], minlength=size)[None]]
    children = []

    def count_by_node() -> np.ndarray:
        cells = nodes * size + codes.take(positions)
        return np.bincount(cells, minlength=(nodes.max() + 1) * size).reshape(-1, size)

    for lag, min_count in enumerate(min_counts, 1):
        keys = nodes * width + codes.take(positions - lag)
        is_frequent = np.bincount(keys, minlength=len(counts[-1]) * width) >= min_count
        is_frequent.reshape(-1, width)[:, size:] = False  # unknown residues and separators
        new_keys = np.flatnonzero(is_frequent)
        if not len(new_keys):
            break
        node_count = sum(map(len, counts))
        before_level(node_count + len(new_keys))
        node_of_key = np.zeros(len(is_frequent), np.intp)
        node_of_key[new_keys] = np.arange(len(new_keys))
        is_active = is_frequent.take(keys)
        positions = positions[is_active]
        nodes = node_of_key.take(keys[is_active])
        if r_max > 0:
            merged_nodes = _merge_level(new_keys // width, count_by_node(), r_max)
            node_of_key[new_keys] = merged_nodes
            nodes = merged_nodes.take(nodes)
        node_of_key[new_keys] += node_count
        children.append(node_of_key.reshape(-1, width)[:, :size].astype(np.int32))
        counts.append(count_by_node().astype(np.int32))
    children.append(np.zeros(counts[-1].shape, np.int32))
    return np.concatenate(children), np.concatenate(counts, dtype=np.int64)


def prune_tree(
    children: np.ndarray, counts: np.ndarray, min_probability: float, ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `children` and `counts` of the nodes that pass the ratio test, and their ancestors.

    This is the ratio test of `reference.proteins.fit_pst`, for all nodes and letters at once.
    """
    parents = find_parents(children)
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    nodes, letters = np.nonzero(probabilities >= min_probability * TOLERANCE)
    ratios = probabilities[nodes, letters] / probabilities[parents[nodes], letters]
    nodes = nodes[np.maximum(ratios, 1 / ratios) >= ratio * TOLERANCE]
    is_kept = np.arange(len(counts)) == 0
    while len(nodes := nodes[~is_kept[nodes]]):
        is_kept[nodes] = True
        nodes = parents[nodes]
    new_indices = (is_kept.cumsum(dtype=np.int32) - 1) * is_kept  # 0 for a removed node
    return new_indices[children[is_kept]], counts[is_kept]


def _merge_level(parents: np.ndarray, counts: np.ndarray, r_max: float) -> np.ndarray:
    """Return [candidate]: the node number within the level that each candidate merges into.

    `parents` [candidate] is sorted, and `counts` is [candidate, letter]. The parents that have
    `size` children form a regular array, which `iterate_merges` takes in batches.
    """
    representatives = np.arange(len(parents))
    _, starts, sizes = np.unique(parents, return_index=True, return_counts=True)
    for size in np.unique(sizes[sizes > 1]):
        sibling_indices = starts[sizes == size, None] + np.arange(size)
        batch_size = 1 + BATCH_CELLS // (size * counts.shape[1])
        for batch in np.split(sibling_indices, range(batch_size, len(sibling_indices), batch_size)):
            *_, (final_representatives, _, _) = iterate_merges(counts[batch], r_max)
            representatives[batch] = batch[:, :1] + final_representatives
    return (representatives == np.arange(len(parents))).cumsum().take(representatives) - 1


def iterate_merges(counts: np.ndarray, r_max: float) -> Iterator[tuple[np.ndarray, ...]]:
    """Merge the children of many nodes simultaneously, given `counts` [node, child, letter].

    A merged set is stored at its first child, its representative. A merge changes only one row and
    column of the losses, so only those are recomputed. Before each round and at the end, this
    yields the representatives [node, child], the counts, and the losses [node, child, child], which
    are ∞ where there is no pair. The next round overwrites these arrays.

    Equals `reference.proteins.merge_children` at each node.
    """
    counts = counts.astype(float)
    node_count, size, _ = counts.shape
    log_likelihoods = compute_max_log_likelihood(counts)
    representatives = np.tile(np.arange(size), (node_count, 1))
    losses = np.full((node_count, size, size), np.inf)

    def compute_losses(rows: np.ndarray | slice, child: np.ndarray | int, start: int) -> np.ndarray:
        """Return the losses [row, other] of merging `child` with each child from `start` on."""
        merged = compute_max_log_likelihood(counts[rows, child][:, None] + counts[rows, start:])
        separate = log_likelihoods[rows, child][:, None] + log_likelihoods[rows, start:]
        return np.abs(separate - merged).round(8)  # rounded, so that equal losses tie

    for i in range(size - 1):
        losses[:, i, i + 1 :] = losses[:, i + 1 :, i] = compute_losses(slice(None), i, i + 1)
    nodes = np.arange(node_count)
    while True:
        yield representatives, counts, losses
        best_pairs = losses[nodes].reshape(len(nodes), -1).argmin(axis=1)
        is_merging = losses.reshape(node_count, -1)[nodes, best_pairs] < r_max
        nodes = nodes[is_merging]
        if not len(nodes):
            return
        first, second = np.divmod(best_pairs[is_merging], size)
        counts[nodes, first] += counts[nodes, second]
        log_likelihoods[nodes, first] = compute_max_log_likelihood(counts[nodes, first])
        is_absorbed = representatives[nodes] == second[:, None]
        representatives[nodes] = np.where(is_absorbed, first[:, None], representatives[nodes])
        is_other = (representatives[nodes] == np.arange(size)) & (np.arange(size) != first[:, None])
        new_losses = np.where(is_other, compute_losses(nodes, first, 0), np.inf)
        losses[nodes, first] = losses[nodes, :, first] = new_losses
        losses[nodes, second] = losses[nodes, :, second] = np.inf

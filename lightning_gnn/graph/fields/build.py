"""Receptive fields for many graphs, on all cores, and the choice among labelings."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from joblib import cpu_count

from lightning_gnn.cache import Arrays, cached_arrays, digest
from lightning_gnn.errors import require
from lightning_gnn.graph.fields.assembly import TYPE_BITS, fill_fields
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.memory import require_memory
from lightning_gnn.progress import progress_bar

LABELINGS = ("wl", "closeness", "betweenness", "degree")
MOST_STEPS = 1_000_000_000
"""The limit of the canonical labelling's search, per graph, in visits to an edge."""

_VERSION = 1
_NODES_PER_JOB = 5000
_FEWEST_NODES_TO_CACHE = 20_000
_NODES_TO_COMPARE_ON = 10_000


def build_fields(graphs: PackedGraphs, labeling: str, *, width: int, size: int, stride: int, edges: bool) -> Arrays:
    """`fields`: graphs × width × size node numbers, -1 for a dummy.

    With `edges`, also `field_edges`: graphs × width × size × size edge types plus 1, 0 for no edge.
    """
    types = np.zeros(graphs.edge_index.shape[1], np.int64) if graphs.edge_type is None else graphs.edge_type
    require(types.max(initial=0) < 2**TYPE_BITS - 1, f"PatchySAN takes at most {2**TYPE_BITS - 1:,} edge types.")
    shape = (len(graphs), width, size, *[size] * edges)
    require_memory(shape, "PatchySAN: the receptive fields", "Lower its width or size.", item_size=2 if edges else 4)
    fields = np.empty((len(graphs), width, size), np.int32)
    matrices = np.zeros((len(graphs), width * edges, size, size), np.int16)
    settings = np.array([LABELINGS.index(labeling), stride, MOST_STEPS])

    def fill(job: tuple[int, int]) -> int:
        first, end = job
        node_ptr, edge_ptr = graphs.node_ptr[first : end + 1], graphs.edge_ptr[first : end + 1]
        x, links = np.asarray(graphs.x[node_ptr[0] : node_ptr[-1]], np.float32), slice(edge_ptr[0], edge_ptr[-1])
        rows = np.column_stack([*graphs.edge_index[:, links], types[links]])
        fields[first:end] = -1
        failed = fill_fields(
            x, rows, node_ptr - node_ptr[0], edge_ptr - edge_ptr[0], settings, fields[first:end], matrices[first:end]
        )
        require(
            failed < 0,
            f"Graph {first + failed + 1} is too large and regular for an exact canonical labelling: the search "
            f"passed its limit of {MOST_STEPS:,} steps. Give its nodes labels, leave it out, or use GCN or GGNN.",
        )
        return end - first

    cuts = np.searchsorted(graphs.node_ptr, np.arange(0, graphs.node_ptr[-1], _NODES_PER_JOB))
    jobs = pairwise(np.unique([0, *cuts, len(graphs)]))
    pool = ThreadPoolExecutor(cpu_count())
    try:
        with progress_bar("Building fields", len(graphs), "graphs") as bar:
            for done in pool.map(fill, jobs):
                bar.update(done)
    finally:
        pool.shutdown(cancel_futures=True)
    return {"fields": fields} | ({"field_edges": matrices} if edges else {})


def cached_fields(graphs: PackedGraphs, labeling: str, *, width: int, size: int, stride: int, edges: bool) -> Arrays:
    def build() -> Arrays:
        return build_fields(graphs, labeling, width=width, size=size, stride=stride, edges=edges)

    if graphs.node_ptr[-1] < _FEWEST_NODES_TO_CACHE:  # quicker to build than to read
        return build()
    content = (graphs.node_ptr, graphs.edge_ptr, graphs.x, graphs.edge_index, graphs.edge_type)
    return cached_arrays("fields", digest(_VERSION, labeling, width, size, stride, edges, *content), build)


def best_labeling(graphs: PackedGraphs, training: Array, size: int) -> str:
    """The labeling under which two random neighbourhoods' adjacency matrices differ least."""
    shuffled = np.random.default_rng(0).permutation(training)
    sample = graphs.select(shuffled[: 1 + np.searchsorted(graphs.sizes[shuffled].cumsum(), _NODES_TO_COMPARE_ON)])
    return min(LABELINGS, key=lambda labeling: expected_distance(sample, labeling, size))


def expected_distance(graphs: PackedGraphs, labeling: str, size: int) -> float:
    """The mean Hamming distance over all pairs of neighbourhoods, from how often each entry is an edge."""
    built = build_fields(graphs, labeling, width=int(graphs.sizes.max()), size=size, stride=1, edges=True)
    joined = (built["field_edges"][built["fields"][..., 0] >= 0] > 0).mean(axis=0)
    return float((2 * joined * (1 - joined)).sum())

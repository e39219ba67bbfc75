"""Features for nodes that have none."""

import numpy as np

from lightning_gnn.graph.packed import Array

DEGREE_FEATURES = 33


def degree_features(edge_targets: Array, nodes: int) -> Array:
    """The in-degree, one-hot up to 31 or more, and then its logarithm."""
    degree = np.bincount(edge_targets, minlength=nodes)
    features = np.zeros((nodes, DEGREE_FEATURES), np.float32)
    features[np.arange(nodes), np.minimum(degree, DEGREE_FEATURES - 2)] = 1
    features[:, -1] = np.log1p(degree)
    return features

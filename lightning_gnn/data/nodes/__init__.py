"""One graph of the user's own: a node table, an edge list and sparse features."""

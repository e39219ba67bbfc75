"""Collections of small graphs: folders in TU format, and PyG data."""

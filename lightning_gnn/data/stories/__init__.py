"""Questions about small graphs: bAbI tasks and two graph algorithms, from three sources."""

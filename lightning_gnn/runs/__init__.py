"""The run folder: checkpoints, curves, tracking and the report."""

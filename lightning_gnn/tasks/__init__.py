"""LightningModules: head, loss, metrics and optimiser. They know no data set."""

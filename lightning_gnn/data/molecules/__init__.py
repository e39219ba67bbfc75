"""Molecules: from SMILES to graphs, and the data module around them."""

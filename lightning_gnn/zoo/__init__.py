"""Pretrained models: their cards, and finding, loading and adding them."""

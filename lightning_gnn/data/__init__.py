"""Readers, featurisers, splits and LightningDataModules. They know no concrete model."""

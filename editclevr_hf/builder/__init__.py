"""Make a dataset, and check it."""

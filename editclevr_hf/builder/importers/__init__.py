"""Convert other people's releases."""

"""A dataset on disk: its manifest, rows, shards and card, and reading them."""

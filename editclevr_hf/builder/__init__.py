"""Datasets on disk and on the Hub: rows, shards, cards, validation, import and push."""

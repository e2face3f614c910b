"""Matching, probes, row metrics, discovery metrics and intervals, on plain arrays."""

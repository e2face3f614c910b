"""Metrics, their intervals, and the figures that scored rows give."""

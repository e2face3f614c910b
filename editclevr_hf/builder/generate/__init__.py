"""Render the rows of a spec."""

"""The names that metric scripts import.

Users install those scripts and push them to the Hub, so these paths are a stored format.
"""

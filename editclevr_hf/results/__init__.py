"""A model's scores: stored, printed and compared."""

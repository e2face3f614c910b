"""The kinds of edit, each in a module of its own. `kind.py` says what a kind provides."""

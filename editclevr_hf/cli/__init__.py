"""The `editclevr` command: argument parsing and printing only."""

"""The names that the script of `editclevr_changes` imports."""

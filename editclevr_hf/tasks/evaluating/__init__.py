"""What the tasks' `evaluate` modules share."""

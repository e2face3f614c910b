"""What the tasks on pairs share: choosing the pairs, and summing up their scores."""

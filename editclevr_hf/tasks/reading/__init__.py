"""What the readers of all tasks share: which part of a reply is its answer."""

"""What a model is asked to do, and how its output is judged: a folder for each task."""

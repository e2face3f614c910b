"""What a benchmark is: the `Spec`, the built-in ones, and the scenes that a spec plans."""

"""Slot Attention and DINOSAUR: the models, their recipes, and their use as encoders."""

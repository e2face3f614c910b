"""The task `pair_vqa`: the same questions about each frame of a pair."""

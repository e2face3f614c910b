"""The task of pairs: object vectors, matched to the true objects and read by probes."""

"""The parts of `VisionLanguageModel`: loading a checkpoint, and getting its replies."""

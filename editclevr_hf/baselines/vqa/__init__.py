"""The VQA study: downstream models on frozen image and text features."""

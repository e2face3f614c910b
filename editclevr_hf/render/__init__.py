"""Renderers: each turns a scene and a seed into a frame."""

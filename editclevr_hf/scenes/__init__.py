"""Worlds, scenes, edits and split plans: plain, seeded data that knows no renderer."""

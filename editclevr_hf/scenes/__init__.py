"""Worlds, scenes, layouts and edits: plain, seeded data that knows no renderer."""

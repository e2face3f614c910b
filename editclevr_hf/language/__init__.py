"""Questions about CLEVRTex scenes: programs, templates, wording and generation."""

"""Answer files, scores and reports for CLEVRTex compositional VQA."""

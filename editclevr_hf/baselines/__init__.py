"""The papers' models, and the loop that trains them. Only this layer needs torch."""

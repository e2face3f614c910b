"""Check stored rows against the rules of their spec."""

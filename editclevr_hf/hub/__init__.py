"""Download from the Hub, push to it, and register the bare names."""

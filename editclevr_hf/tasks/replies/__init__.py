"""Get the text of replies out of a client's response, a file or a log, and tell failed calls."""

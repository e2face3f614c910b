"""The task `changes`: replies that say what differs between two frames."""

"""Read and judge replies to the task `changes`."""

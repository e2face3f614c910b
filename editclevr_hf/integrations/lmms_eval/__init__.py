"""Task files for lmms-eval's `--include_path`."""

"""The scheduled process and its jobs."""

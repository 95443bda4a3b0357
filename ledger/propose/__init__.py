"""Models that propose. Nothing here can pass a step."""

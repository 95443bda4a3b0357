"""Finding beliefs by their words, and serving them to an agent."""

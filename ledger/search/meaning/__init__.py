"""Finding prose by its meaning. Similarity only ranks: it never merges, replaces or supports."""

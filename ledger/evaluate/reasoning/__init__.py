"""The reasoning suite: packets of evidence, each rendered from a hidden graph."""

"""Packs, the reading of files with them, and the storing of what they say."""

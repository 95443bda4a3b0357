"""A proof in one file, and its check with no database."""

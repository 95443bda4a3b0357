"""Decides which tool a task belongs to, and holds the two that need no solver. Nothing here uses a database."""

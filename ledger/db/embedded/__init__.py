"""A private PostgreSQL server that comes into being on first use."""

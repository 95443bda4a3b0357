"""PostgreSQL: the connection, the embedded server, and typed calls to the functions in `sql/`."""

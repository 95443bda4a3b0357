"""PostgreSQL: connections, the embedded server, the schema, backups and Citus."""

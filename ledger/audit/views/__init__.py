"""The `audit` schema, and the reads that the pages show."""

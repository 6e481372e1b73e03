"""What outlives a request, in one SQL database: SQLite on one machine, PostgreSQL in a cluster."""

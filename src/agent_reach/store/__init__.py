"""All of the gateway's SQL: tables, migrations and repositories, on SQLite or PostgreSQL."""

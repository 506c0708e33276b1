"""The record: tables, migrations, the journal and leases, on SQLite or PostgreSQL."""

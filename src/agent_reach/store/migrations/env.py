"""Run by Alembic, inside the transaction that `store.schema` opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="store_version")
context.run_migrations()

"""The triggers that queue calls for the search index, as a new store gets them."""

_HAS_ENDED = "NEW.status NOT IN ('pending', 'running', 'unknown')"
_QUEUE = """
    INSERT INTO search_queue (action_id, audited, size, ticket) VALUES (NEW.id, NEW.audited, {size}, {ticket})
    ON CONFLICT (action_id) DO UPDATE SET size = excluded.size, ticket = excluded.ticket;
"""
_ON_SQLITE = _QUEUE.format(size="length(CAST(NEW.body AS BLOB))", ticket="random()")
_ON_POSTGRESQL = _QUEUE.format(size="octet_length(NEW.body)", ticket="txid_current()")

STATEMENTS = {
    "sqlite": (
        f"CREATE TRIGGER queue_new_call AFTER INSERT ON actions WHEN {_HAS_ENDED} BEGIN {_ON_SQLITE} END",
        f"CREATE TRIGGER queue_changed_call AFTER UPDATE OF body ON actions WHEN {_HAS_ENDED} BEGIN {_ON_SQLITE} END",
    ),
    "postgresql": (
        "CREATE FUNCTION queue_call() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN {_ON_POSTGRESQL} RETURN NULL; END $$",
        "CREATE TRIGGER queue_call AFTER INSERT OR UPDATE OF body ON actions"
        f" FOR EACH ROW WHEN ({_HAS_ENDED}) EXECUTE FUNCTION queue_call()",
        # Compressing them would cost the server more than building them does.
        "ALTER TABLE search_parts ALTER entries SET STORAGE EXTERNAL, ALTER places SET STORAGE EXTERNAL",
    ),
}

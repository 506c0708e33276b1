"""The tables as they are today. Every change here needs a migration, and a test compares the two.

Columns are plain text, numbers and bytes, which every driver passes as they are. Times are Unix seconds.
"""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text, text

metadata = MetaData()
#: Few calls can still have a duplicate, so their index stays within a page or two, however random its keys are.
_HOLDS = text("sameness IS NOT NULL AND holds_until IS NOT NULL")
_ESCALATED = text("approvers IS NOT NULL")

actions = Table(
    "actions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("trace_id", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("user_name", Text),
    Column("agent_name", Text),
    Column("approvers", Text),  # the roles that may see it, as JSON, once it has been put to a person
    Column("audited", Integer, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("holds_until", Double),  # when a pending call expires, or an ok write stops having duplicates
    Column("lease", Text),  # the process that is sending it
    Column("sameness", Text),  # a hash that is equal for duplicate writes
    Column("body", Text, nullable=False),  # the Action, as JSON
    Column("session_key", Text),  # set only while some tool asks what its session has seen
    Column("audit_seq", BigInteger),  # set only by nodes of format 0007, which run on during an upgrade
    Index("actions_escalated", "id", sqlite_where=_ESCALATED, postgresql_where=_ESCALATED),
    Index("actions_by_status", "status", "id"),
    Index(
        "actions_by_session",
        "session_key",
        "id",
        sqlite_where=text("session_key IS NOT NULL"),
        postgresql_where=text("session_key IS NOT NULL"),
    ),
    Index("actions_by_trace", "trace_id"),
    Index("actions_by_user", "user_name", "id"),
    Index("actions_by_age", "audited", "updated_at"),
    Index("actions_by_sameness", "sameness", "holds_until", sqlite_where=_HOLDS, postgresql_where=_HOLDS),
)

#: The calls that have ended or changed, and are not yet in a segment. Filled by `triggers.py`.
search_queue = Table(
    "search_queue",
    metadata,
    Column("action_id", Text, primary_key=True),
    Column("audited", Integer, nullable=False),
    Column("size", Integer, nullable=False),  # of its body, in bytes; 0 if that is not known
    Column("ticket", BigInteger, nullable=False),  # new with each change of the call
    sqlite_with_rowid=False,
)

search_segments = Table(
    "search_segments",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("audited", Integer, nullable=False),
    Column("first_id", Text, nullable=False),
    Column("last_id", Text, nullable=False),
    Column("fences", LargeBinary, nullable=False),  # where its parts end
    Column("action_ids", Text, nullable=False),  # sorted, with spaces between
)

#: The segments' postings, as `search/postings.py` lays them out.
search_parts = Table(
    "search_parts",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("entries", LargeBinary, nullable=False),
    Column("places", LargeBinary, nullable=False),
)

keys = Table(
    "idempotency_keys",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of the caller and the key
    Column("request", Text, nullable=False),  # a hash of the tool and the arguments
    Column("action_id", Text, nullable=False, index=True),
    Column("borrowed", Integer, nullable=False),  # its call was answered with a duplicate
)

blobs = Table(
    "blobs",
    metadata,
    Column("action_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("created_at", Double, nullable=False, index=True),
    Column("content", LargeBinary, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", Text, primary_key=True),
    Column("trace_id", Text, nullable=False, index=True),
    Column("user_name", Text),
    Column("agent_name", Text),
    Column("created_at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

tallies = Table(
    "tallies",
    metadata,
    Column("action_id", Text, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Index("tallies_by_subject", "subject", "created_at"),
)

leases = Table(
    "leases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("machine", Text),
    Column("pid", Integer, nullable=False),
    Column("expires_at", Double, nullable=False),
)

locks = Table(
    "locks",
    metadata,
    Column("name", Text, primary_key=True),  # a hash of the key
    Column("holder", Text, nullable=False),
    Column("lease", Text, nullable=False),
)

tools = Table(
    "tools",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("revision", Text, nullable=False),
    Column("registered_by", Text),
    Column("body", Text, nullable=False),
)

examples = Table(
    "examples",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of the tool and the question
    Column("tool", Text, nullable=False),
    Column("query", Text, nullable=False),  # emptied when it is dismissed
    Column("status", Text, nullable=False),  # proposed, accepted or dismissed
    Column("seen", Integer, nullable=False),  # how often it led to the tool while it was proposed
    Column("decided_by", Text),
    Column("updated_at", Double, nullable=False),
    Index("examples_by_status", "status", "tool"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of the user, the agent and the session's name
    Column("lease", Text),  # the process that is answering a message in it
    Column("updated_at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),  # the agent loop's history, as JSON
)

session_messages = Table(
    "session_messages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("session_id", Text, nullable=False, index=True),
    Column("body", Text, nullable=False),  # what the user said
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),  # `read_sealed_secrets` reads these two columns before migrating
    Column("updated_at", Double, nullable=False),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("start_key", Text),  # a hash of its idempotency key, firing or event
    Column("state", Text, nullable=False),
    Column("user_name", Text),
    Column("agent_name", Text),
    Column("approvers", Text),
    Column("updated_at", Double, nullable=False),
    Column("nudges", Integer, nullable=False),  # how often something has happened that it must look at
    Column("heeded", Integer, nullable=False),  # how many of those it has seen; 0 until it is started
    Column("cancelled", Integer, nullable=False),
    Column("resumes", Integer, nullable=False),
    Column("swept", Integer, nullable=False),  # it has ended, and the engine's history of it is deleted
    Column("turn", Integer, nullable=False),  # of `progress`, so that a stalled process cannot put an older one back
    Column("plan", Text, nullable=False),
    Column("progress", Text, nullable=False),
    Column("steering", Text),  # who has cancelled or resumed it, and how, as JSON
    Index("tasks_by_key", "start_key", unique=True),
    Index("tasks_by_state", "swept", "state", "updated_at"),
    Index("tasks_by_user", "user_name", "id"),
    Index("tasks_due", "id", sqlite_where=text("nudges > heeded"), postgresql_where=text("nudges > heeded")),
)

#: What every node shows of a schedule or a subscription, such as its last firing.
starters = Table(
    "starters",
    metadata,
    Column("id", Text, primary_key=True),
    Column("updated_at", Double, nullable=False),
    Column("body", Text, nullable=False),  # JSON
)

#: `id`, which tells this store from any other; `configuration`, as it was last audited; `people`, the latest
#: `revision` in `people` and `issued_tokens`; `signing_key`, for the state that an MCP client sends back;
#: `search_backlog`, the newest of the calls from before an upgrade that have not been queued for the search index; and
#: `audit_vouched` and `earlier_nodes`, of `vouching.py`.
facts = Table("facts", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))

#: The leases of the processes that have run tasks, until their work has been handed on.
executors = Table("executors", metadata, Column("lease", Text, primary_key=True))

audit = Table(
    "audit",
    metadata,
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("action_id", Text),
    Column("body", Text, nullable=False),  # JSON; empty for the last record that was pruned
    Column("hash", Text, nullable=False),  # SHA-256 of the hash before it and its body
    Column("seal", Text),  # of its hash, by `audit_key.py`; none if a release before format 0013 wrote it
)

#: On PostgreSQL, the audit records that have committed and are not yet linked into `audit`.
audit_queue = Table(
    "audit_queue",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("action_id", Text),
    Column("body", Text, nullable=False),
    Column("seal", Text),  # of its body
)

#: On PostgreSQL, how many transactions each connection has committed: see `postgres/receipts.py`.
receipts = Table(
    "receipts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("commits", BigInteger, nullable=False),
    Column("closed", Integer, nullable=False),
    Column("updated_at", Double, nullable=False),
)

figures = Table(
    "figures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("span", Integer, nullable=False),  # seconds; 0 for a row that is not yet merged, and -1 for the total
    Column("start", Double, nullable=False),
    Column("body", Text, nullable=False),  # {tool: {name: count}}
    Index("figures_by_age", "span", "start"),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of the console's cookie
    Column("user_name", Text, nullable=False),
    Column("proof", Text, nullable=False),  # a hash of the cookie and the token or the issuer, with which it ends
    Column("expires_at", Double, nullable=False),
)

#: Those who have signed in through the company's provider, and those who were disabled.
people = Table(
    "people",
    metadata,
    Column("name", Text, primary_key=True),
    Column("issuer", Text),  # none for someone who has never signed in there
    Column("member_of", Text, nullable=False),  # the groups of their latest sign-in, as JSON
    Column("department", Text),
    Column("signed_in_at", Double, nullable=False),  # by the provider's clock
    Column("disabled", Integer, nullable=False),
    Column("disabled_at", Double),  # the last time; access tokens from before it stay ended
    Column("revision", BigInteger, nullable=False, index=True),
)

issued_tokens = Table(
    "issued_tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False),  # SHA-256 of the token
    Column("user_name", Text),
    Column("agent_name", Text),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    Column("revoked", Integer, nullable=False),  # the row stays, so that every node hears of it
    Column("revision", BigInteger, nullable=False, index=True),
)

#: Each person's own account at another system.
connections = Table(
    "connections",
    metadata,
    Column("binding", Text, primary_key=True),  # a hash of the credential's name, server, client and scopes
    Column("user_name", Text, primary_key=True),
    Column("id", Text, nullable=False),  # new each time that they connect, and kept by a refresh
    Column("credential", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("refused", Integer, nullable=False),  # its last refresh was, though perhaps for the client's fault
    Column("wanted_scope", Text, nullable=False),  # what an MCP server has asked for beyond what was granted
    Column("sealed", LargeBinary, nullable=False),
)

#: What was discovered of an MCP source's authorization server, with the client that was registered there.
oauth_servers = Table(
    "oauth_servers",
    metadata,
    Column("binding", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

#: Each program's longest-lasting access token, for the exchanges of its calls that waited. Only with `token_exchange`.
access_tokens = Table(
    "access_tokens",
    metadata,
    Column("user_name", Text, primary_key=True),
    Column("client", Text, primary_key=True),
    Column("expires_at", Double, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

#: The MCP servers whose tools are pinned.
pinned_servers = Table(
    "pinned_servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("marks", Text, nullable=False),  # JSON: the prefix and the hashes by which its entry is recognised
    Column("revision", BigInteger, nullable=False),  # rises with each change of its pins
)

#: A definition is JSON, with its secrets masked. Its version is a hash of its meaning.
pins = Table(
    "pins",
    metadata,
    Column("server", Text, primary_key=True),
    Column("tool", Text, primary_key=True),  # the server's own name for it
    Column("is_new", Integer, nullable=False),  # it appeared later, and has never been accepted
    Column("pinned_version", Text, nullable=False),
    Column("pinned", Text),  # none for a new tool that has gone again
    Column("latest_version", Text, nullable=False),  # empty while the server does not list it
    Column("latest", Text),  # none unless it differs from `pinned`
    Column("shown_version", Text),  # what `pins list` last printed; empty if it changed twice with nothing printed
    Column("changed_at", Double, nullable=False),
)

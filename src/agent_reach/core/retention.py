"""The `retention` settings, which the configuration declares and the store applies."""

from agent_reach.core.model import Model, NonNegative


class Retention(Model):
    """How long the store keeps each kind of record."""

    session_hours: NonNegative = 24
    raw_hours: NonNegative = 24
    calls_days: NonNegative = 30
    audit_days: NonNegative = 180

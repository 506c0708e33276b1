"""Standing subscriptions: triggers whose events come from a `source`."""

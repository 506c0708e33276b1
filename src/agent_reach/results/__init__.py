"""From a reply to what is kept and shown: secrets scrubbed, fields redacted, and a short true summary."""

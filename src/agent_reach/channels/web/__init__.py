"""HTTP as every channel that speaks it needs it: the client, credentials, URLs and bodies."""

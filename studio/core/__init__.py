"""What every layer stands on: database access, secrets at rest, the public URL, counters."""

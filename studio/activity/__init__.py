"""What happened: security events, and the log of calls."""

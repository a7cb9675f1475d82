"""Writes that span packages. Each takes no request, and owns its transaction and its event."""

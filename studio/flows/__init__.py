"""Writes that span packages. Each requires a permission, and owns its transaction and event."""

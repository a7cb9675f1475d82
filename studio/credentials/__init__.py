"""Keys and connections: one row each, with its limits."""

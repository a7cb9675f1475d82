"""People, their sessions and one-time links, and the installation's policy."""

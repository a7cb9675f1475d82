"""What programs talk to: `/mcp`, the OAuth endpoints, signed links and leak reports."""

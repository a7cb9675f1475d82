"""The registry of tools and scopes, and the one decision about who may see and call each tool."""

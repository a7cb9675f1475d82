"""Scope Studio: media generation over MCP, behind scoped credentials."""

__version__ = "0.4.0"

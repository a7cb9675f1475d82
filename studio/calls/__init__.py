"""The one path of every tool call, whichever provider the tool has."""

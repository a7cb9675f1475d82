"""The nine tools, and the one decision about who may see and call each."""

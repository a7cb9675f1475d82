"""The nine built-in tools. To add one, declare it with `@tool` and list it in `provider`."""

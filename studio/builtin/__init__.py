"""The nine built-in tools. To add one, declare it with `@tool` and add it to `tool_list`."""

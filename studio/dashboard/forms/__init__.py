"""The dashboard's forms. They check types; the flows decide what is allowed."""

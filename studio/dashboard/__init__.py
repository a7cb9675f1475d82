"""The pages. They read, and translate forms into flows."""

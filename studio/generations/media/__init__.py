"""Work on untrusted media. It runs in child processes, so nothing here imports Django."""

# An engine may leave a small picture of its output under this name, or one is made for it.
PREVIEW_FILE = "preview"

"""Work on untrusted media. It runs in child processes, so nothing here imports Django."""

# An engine may leave a small picture of its output under this name, or one is made for it.
PREVIEW_FILE = "preview"


def placed_input(number: int) -> str:
    """Returns the name of the file that an SVG places as `input:1`, `input:2` and so on."""
    return f"placed-{number}"

"""Downloads that are kept in the user's cache folder between runs."""

import fcntl
import re

import platformdirs

FOLDER = platformdirs.user_cache_path("scope-studio-tests")


def filled_once(name, fill, parent=FOLDER):
    """Returns a folder that `fill` has filled. Of several processes, one fills and the rest wait."""
    folder = parent / re.sub(r"\W+", "-", name)
    folder.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            fill(folder)
            (folder / "installed").touch()
    return folder

"""Turns notices into the text of a mail or a chat message."""

from collections.abc import Sequence

from studio.notifications.models import Notice

MOST_IN_A_DIGEST = 10
_JOINER = "\N{WORD JOINER}"
# Chat services read these as a mention, a tag or a link. The invisible joiner breaks each up.
_INERT = {
    "@": f"@{_JOINER}",
    "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
    ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
    "](": f"]{_JOINER}(",
    "://": f":{_JOINER}//",
    "www.": f"www{_JOINER}.",
}


def inert(text: str) -> str:
    """Returns the text so that no name in it can ping anyone, or pass for a link of ours."""
    for active, harmless in _INERT.items():
        text = text.replace(active, harmless)
    return text


def digest(notices: Sequence[Notice], *, for_chat: bool) -> tuple[str, str]:
    """Returns a title and a text. Notices that are due together become one message."""
    clean = inert if for_chat else str
    if len(notices) == 1:
        [notice] = notices
        return clean(notice.title), f"{clean(notice.body)}\n\n{notice.url}".lstrip()
    parts = [f"{clean(notice.title)}\n{notice.url}" for notice in notices[:MOST_IN_A_DIGEST]]
    if more := len(notices) - len(parts):
        parts.append(f"And {more:,} more.")
    return f"{clean(notices[0].title)}, and {len(notices) - 1:,} more", "\n\n".join(parts)

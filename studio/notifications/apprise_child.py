"""The process that runs Apprise. It reads one request as JSON, and prints its reply the same way.

Apprise takes 40 MB, and some of its services can hang without limit, so it is kept out of ours.
"""

import json
import re
import sys
from typing import Any

import apprise

# These act on this machine or its hardware, which an admin's password must not reach.
_LOCAL = {
    *("blink1", "cups", "cupss", "dbus", "deltachat", "deltachats", "gio", "glib", "gnome"),
    *("kde", "macosx", "qt", "swiftdialog", "syslog", "windows"),
}
_HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")


def _reply_to(request: dict[str, Any]) -> dict[str, Any]:
    # No file, and no template from elsewhere, may be read into a message.
    asset = apprise.AppriseAsset(allow_path="", allow_url="", app_id="Scope Studio")
    service = apprise.Apprise.instantiate(request["url"], asset=asset)
    # By the URL as Apprise spells it, since it reads many spellings of a scheme.
    if service is None or not service.enabled or service.url().partition(":")[0] in _LOCAL:  # type: ignore[no-untyped-call]
        return {"service": None}
    reply: dict[str, Any] = {"service": str(service.service_name)}
    if "body" in request:
        result = apprise.Apprise(service, asset=asset).notify(
            request["body"], request["title"], body_format=apprise.NotifyFormat.TEXT
        )
        # Only the status, since its log can quote the URL.
        statuses = _HTTP_STATUS.findall(" ".join(map(str, result.logs())))
        reply |= {"sent": bool(result), "status": statuses[-1] if statuses else None}
    return reply


if __name__ == "__main__":
    json.dump(_reply_to(json.load(sys.stdin)), sys.stdout)

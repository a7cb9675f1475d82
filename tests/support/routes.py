"""Every URL pattern of the site."""

import re
import uuid

from django.urls import URLResolver, get_resolver


def routes(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield pattern.name, prefix + str(pattern.pattern)


# The API's own walk is in tests/api.
ROUTES = [
    route
    for route in routes(get_resolver().url_patterns)
    if not route[1].lstrip("^").startswith("api/")
]


def path_of(pattern, values):
    filled = re.sub(
        r"\(\?P<(\w+)>[^)]*\)|<\w+:(\w+)>",
        lambda match: str(values.get(match[1] or match[2], uuid.uuid4().hex)),
        pattern,
    )
    return "/" + re.sub(r"\(\?:.*?\)\?|/\?|[\\^$]", "", filled)

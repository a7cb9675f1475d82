"""No process of `serve` loads a large library before it needs it. Each costs megabytes."""

import pytest

NEEDED_BY_NONE = {"PIL", "aiohttp", "av", "boto3", "fontTools", "ninja", "numpy", "pyjson5"}
ONLY_FOR_THE_WEB = {"mcp", "mcp_types", "pydantic", "requests", "studio.dashboard", "studio.urls"}
STARTS = {
    "supervisor": (
        "import studio.ops.scheduler",
        ONLY_FOR_THE_WEB | {"celery"},
    ),
    "web": (
        "import studio.asgi, django.urls; django.urls.reverse('overview')",
        {"studio.api"},
    ),
    "worker": (
        "from studio.generations import engines, worker; engines.installed()",
        ONLY_FOR_THE_WEB | {"prometheus_client"},
    ),
}


@pytest.mark.parametrize("role", STARTS)
def test_an_idle_process_has_loaded_only_what_it_needs(database, role):
    start, unneeded = STARTS[role]
    loaded = database.python(f"{start}\nimport sys; print(*sys.modules)").split()
    assert (NEEDED_BY_NONE | unneeded).intersection(loaded) == set()

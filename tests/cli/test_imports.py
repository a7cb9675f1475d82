"""No process loads a large library before it needs it. Each costs megabytes."""

import pytest
from django.urls import reverse

from studio.ops import alerts
from tests.support.installation import Installation

pytestmark = pytest.mark.slow

NEEDED_BY_NONE = {"PIL", "aiohttp", "av", "boto3", "fontTools", "ninja", "numpy", "pyjson5"}
ONLY_FOR_THE_WEB = {"mcp", "mcp_types", "pydantic", "requests", "studio.dashboard", "studio.urls"}
STARTS = {
    "supervisor": (
        "from studio.ops import scheduler\nfor chore in scheduler._SECONDS_BETWEEN: chore()",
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


def loaded_by(installation, source):
    return set(installation.python(f"{source}\nimport sys; print(*sys.modules)").split())


@pytest.mark.parametrize("role", STARTS)
def test_an_idle_process_has_loaded_only_what_it_needs(tmp_path, migrated, role):
    start, unneeded = STARTS[role]
    assert loaded_by(migrated(Installation(tmp_path)), start) & (NEEDED_BY_NONE | unneeded) == set()


def test_a_command_loads_the_tools_without_the_sdk(database):
    source = "from studio.access import registry; registry.current()"
    assert loaded_by(database, source) & {"celery", "mcp", "mcp_types", "studio.urls"} == set()


def test_the_path_that_the_scheduler_spells_out_is_the_status_page():
    assert reverse("admin-status") == alerts.STATUS_PAGE

import pytest

from tests.api.support import Api, unique


@pytest.fixture
def api(admin):
    return Api.of(admin)


@pytest.fixture
def bot(api):
    return api("PUT", f"people/{unique('bot')}", {})["result"]["email"]

"""Registration is limited by address."""

from tests.support.oauth import register


def test_registration_is_limited_by_address(installation):
    with installation.serving("--no-worker") as server:
        statuses = [register(server.url).status_code for _ in range(121)]
    assert statuses == [201] * 120 + [429]

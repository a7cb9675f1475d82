"""A trusted proxy names the client."""

from tests.support.assistant import Assistant


def test_a_trusted_proxy_names_the_client(installation):
    key = installation.key_for_new_person(
        "a@example.com", 1, "--allow-ip", "192.0.2.1,2001:db8::/32"
    )["key"]
    with installation.serving("--no-worker", STUDIO_TRUSTED_PROXIES="127.0.0.1") as server:
        for forwarded, status in {
            "192.0.2.1": 200,
            "2001:db8::5, 127.0.0.1": 200,
            "192.0.2.1, 198.51.100.1": 403,
            "192.0.2.1, junk": 403,
        }.items():
            assert (
                Assistant(server.url, key, headers={"X-Forwarded-For": forwarded}).status()
                == status
            )

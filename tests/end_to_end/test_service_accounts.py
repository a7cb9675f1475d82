"""A service account's client credentials, through the official client."""

from mcp.client.oauth import ClientCredentialsAuth

from tests.support.assistant import official_client, run
from tests.support.every_form import unique


def test_the_official_client_needs_only_the_id_and_secret(server, shared):
    shared.json("user", "create", bot := unique("bot"), "--service", "--credits", 7)
    issued = shared.json(
        "key", "create", "--user", bot, "--name", "CI", "--scopes", "read", "--oauth-client"
    )
    auth = ClientCredentialsAuth(
        f"{server.url}/mcp",
        client_id=issued["client_id"],
        client_secret=issued["client_secret"],
        issuer=server.url,
        scopes=[],
    )

    async def balance():
        async with official_client(f"{server.url}/mcp", auth=auth) as client:
            return (await client.call_tool("get_credits", {})).structured_content["balance"]

    assert run(balance()) == 7

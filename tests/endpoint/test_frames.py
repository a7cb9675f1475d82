"""Results are shaped as the SDK shapes them."""

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from studio.access import wire_format


@pytest.mark.parametrize("version", [*HANDSHAKE_PROTOCOL_VERSIONS, *MODERN_PROTOCOL_VERSIONS])
def test_a_reused_frame_gives_what_the_sdk_would(version):
    for facts in ({"balance": 3, "budgetRemaining": None}, {"models": [{"id": "é"}]}):
        result = wire_format.call_result(
            [{"type": "text", "text": str(facts)}], structuredContent=facts
        )
        assert wire_format.shaped_call_result(version, result) == wire_format.shaped(
            "tools/call", version, result
        )

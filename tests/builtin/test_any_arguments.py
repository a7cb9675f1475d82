"""No arguments, however odd, crash a tool."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import contract

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8)
    | st.sampled_from(
        [
            "image-resize",
            "svg-render",
            "qr-code",
            "00000000-0000-4000-8000-000000000000",
            '{"width": 5}',
        ]
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["width", "format", "\0"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def penniless(new_person):
    assistant = new_person(credits=0).key()
    return assistant, {
        tool["name"]: list(tool["inputSchema"]["properties"]) for tool in assistant.tools()
    }


@pytest.mark.slow
@pytest.mark.parametrize("tool", contract.ALL)
@given(data=st.data())
def test_any_arguments_get_a_result(penniless, tool, data):
    assistant, names = penniless
    arguments = data.draw(st.dictionaries(st.sampled_from([*names[tool], "other"]), JSON))
    if tool == "generate":
        arguments.setdefault("modelId", "image-resize")
    assert assistant.result(tool, **arguments)["content"][0]["text"]

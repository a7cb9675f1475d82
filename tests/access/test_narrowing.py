"""Properties of the parser of narrowing values."""

from hypothesis import given
from hypothesis import strategies as st

from studio.access import narrowing
from studio.access.registry import Registry
from studio.builtin.tool_list import provide
from tests.support import contract

BUILT_IN = Registry(0, [provide()])
FRAGMENTS = st.sampled_from([*contract.SELECTED_BY, *",:|+* \t", "read"]) | st.text(max_size=3)
NARROWINGS = st.lists(FRAGMENTS, max_size=8).map("".join)


@given(NARROWINGS.filter(str.strip), NARROWINGS.filter(str.strip))
def test_joining_narrowings_gives_their_union(one, other):
    first, second, both = (
        narrowing.parse(BUILT_IN, text).by_scope for text in (one, other, f"{one},{other}")
    )
    assert both == first | second <= set(contract.ALL)


@given(
    st.text(st.characters(categories=["L", "P"], exclude_characters="*"), min_size=1).filter(
        lambda text: "e" not in text.lower()
    )
)
def test_unknown_names_select_nothing(text):
    parsed = narrowing.parse(BUILT_IN, text, text)
    assert not parsed.by_scope and parsed.by_scope is not None
    assert parsed.by_name <= {"upload_input", "download_output"}

"""The names of servers and of their tools."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.access.registry import Registry
from studio.builtin.tool_list import provide
from studio.errors import Refusal
from studio.servers import names


@pytest.mark.parametrize(
    "name", ["a", "Git", "9x", "a_b", "x" * 21, "git\n", "read", "models", "model", "credits", "generations", "list", "get", "wait"]
)  # fmt: skip
def test_a_malformed_or_built_in_name_is_refused(name):
    with pytest.raises(Refusal):
        names.require_free(name, Registry(0, [provide()]))


def test_the_contracts_examples():
    given = names.tool_names("git", ["search", "git_status", "status", "a.b/c", "Search"], [])
    assert (given["git_status"], given["a.b/c"]) == ("git_status", "git_a_b_c")
    assert re.fullmatch("git_status_[0-9a-f]{6}", given["status"])
    assert given["Search"] == "git_Search" and given["search"].startswith("git_search_")


@given(
    st.lists(
        st.text("aA_.é-", min_size=1, max_size=3) | st.text(min_size=45, max_size=70), unique=True
    ),
    st.integers(0, 9),
)
def test_names_are_short_plain_and_distinct_whenever_they_come(remote_names, split):
    first = names.tool_names("srv", remote_names[:split], [])
    given = [
        *first.values(),
        *names.tool_names("srv", remote_names[split:], first.values()).values(),
    ]
    assert all(re.fullmatch(r"srv_[A-Za-z0-9_-]{0,47}", name) for name in given)
    assert len({name.lower() for name in given}) == len(remote_names)

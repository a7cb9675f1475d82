"""An event stream reads the same however it is cut into packets."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from studio.servers.event_stream import EventStream

LINES = [": a comment", "", "id: 7", "data:", "", "event: other", "data: no", "", "data: {", "data:}", "", "id: 8", "data: cut"]  # fmt: skip


@given(st.sampled_from(["\n", "\r\n", "\r"]), st.sets(st.integers(1, 100)))
def test_any_line_ending_and_any_packets(ending, cuts):
    sent, stream = ending.join(LINES).encode(), EventStream()
    edges = [0, *sorted(cut for cut in cuts if cut < len(sent)), len(sent)]
    chunks = [sent[start:end] for start, end in pairwise(edges)]
    assert [data for chunk in chunks for data in stream.feed(chunk)] == [b"{\n}"]
    assert stream.last_id == "7"

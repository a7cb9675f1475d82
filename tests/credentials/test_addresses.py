"""Address lists, and whose word about the client's address counts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.credentials import addresses
from studio.errors import Refusal


@pytest.mark.parametrize(
    ("pasted", "blocks"),
    [
        (" ", None),
        ("\ufeff192.0.2.1\r\n192.0.2.1/32;\t2001:DB8::1", ("192.0.2.1/32", "2001:db8::1/128")),
        ("192.0.2.7 / 24  # the office", ("192.0.2.0/24",)),
        ("192.0.2.0/255.255.255.0", ("192.0.2.0/24",)),
        ("192.0.2.*, 198.51.*.*", ("192.0.2.0/24", "198.51.0.0/16")),
        ("192.0.2.0 – 192.0.2.4", ("192.0.2.0/30", "192.0.2.4/32")),
        ("[2001:db8::1]:443 192.0.2.1:80", ("2001:db8::1/128", "192.0.2.1/32")),
        ('["192.0.2.1", "::ffff:192.0.2.2"]', ("192.0.2.1/32", "192.0.2.2/32")),
        ("- 192.0.2.1\n- 192.0.2.9", ("192.0.2.1/32", "192.0.2.9/32")),
    ],
)
def test_as_people_paste_them(pasted, blocks):
    assert addresses.parse(pasted) == blocks


@pytest.mark.parametrize(
    "pasted",
    [
        "example.com",
        "192.0.2",
        "192.000.002.010",
        "192.0.2.9-192.0.2.1",
        "::1-1.1.1.1",
        ",",
        "# none",
    ],
)
def test_what_is_unclear_is_refused(pasted):
    with pytest.raises(Refusal):
        addresses.parse(pasted)


def test_an_address_off_the_list(person):
    assert person.key(addresses=("127.0.0.0/8",)).status() == 200
    reply = person.key(addresses=("192.0.2.0/24", "::/0")).post("tools/list")
    assert reply.status_code == 403 and "www-authenticate" not in reply.headers


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "X-Real-IP"])
def test_a_strangers_forwarding_header_fails_every_list(recent_log, person, header):
    listed = person.key(addresses=("127.0.0.1/32", "192.0.2.1/32"))
    assert listed.using({header: "192.0.2.1"}).status() == 403
    assert person.key().using({header: "192.0.2.1"}).status() == 200
    assert "127.0.0.1 sent a forwarding header" in recent_log()
    assert "STUDIO_TRUSTED_PROXIES" in recent_log()


@given(st.text("0123456789abcf.:/-*[], \n#%"))
def test_an_address_list_is_refused_or_reads_back_the_same(text):
    try:
        blocks = addresses.parse(text)
    except Refusal:
        return
    assert addresses.parse(" ".join(blocks or ())) == blocks

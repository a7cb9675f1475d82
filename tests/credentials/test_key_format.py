"""A key's checksum and the scanners' pattern."""

from hypothesis import given
from hypothesis import strategies as st

from studio.credentials import keyformat


@given(st.integers(0, 52), st.sampled_from("0aZ_- "))
def test_any_one_wrong_character_breaks_a_key(place, character):
    key = keyformat.new_key()
    changed = key[:place] + character + key[place + 1 :]
    assert keyformat.is_well_formed(changed) == (changed == key)
    assert keyformat.PATTERN.findall(f'token="{key}";') == [key]

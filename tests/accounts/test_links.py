"""A password link lasts a week, and ends with a newer one."""

from datetime import timedelta
from unittest import mock

from django.utils import timezone

from studio.accounts import links
from studio.accounts.permissions import COMMAND_LINE
from studio.flows import people


def test_a_password_link_lasts_a_week_and_until_a_newer_one(person):
    token = links.password_link(COMMAND_LINE, person.user).partition("token=")[2]
    for hours, expected in ((167, person.user), (169, None)):
        later = timezone.now() + timedelta(hours=hours)
        with mock.patch.object(
            links._PasswordTokens, "_now", return_value=later.astimezone().replace(tzinfo=None)
        ):
            assert links.password_link_user(token) == expected
    assert links.password_link_user(token[:-1]) is links.password_link_user("!-x") is None
    people.reset_password(COMMAND_LINE, person.user)
    assert links.password_link_user(token) is None

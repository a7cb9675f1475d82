"""What a repeated submission gets, beyond the second click that test_every_form.py sends."""

from datetime import timedelta

from django.db.models import F

from studio.accounts import submissions
from studio.accounts.models import Submission
from tests.support.web import Visitor, key_in


def test_a_key_is_shown_again_only_soon_and_only_to_the_same_session(person):
    sent = person.web.fill("/keys/new/", name="Laptop", scopes=["read"])
    key = key_in(person.web.post(*sent).text)
    assert key in person.web.post(*sent).text
    elsewhere = Visitor(person.url).adopt_session(person.user).post(*sent)
    Submission.objects.update(at=F("at") - timedelta(minutes=3))
    later = person.web.post(*sent)
    submissions.prune()
    assert not Submission.objects.exclude(response="").exists()
    for page in (elsewhere, later, person.web.post(*sent)):
        assert page.status == 409 and "sent already" in page.text and key not in page.text
    assert person.user.credentials.count() == 1


def test_a_refused_form_can_be_sent_again(person, policy):
    policy(longest_key_days=30)
    sent = person.web.fill("/keys/new/", name="Laptop", scopes=["read"], days=60)
    assert "30 days" in person.web.post(*sent).problems
    policy(longest_key_days=60)
    assert key_in(person.web.post(*sent).text)


def test_a_second_tab_is_a_second_submission(person):
    for _ in range(2):
        person.web.submit("/keys/new/", name="Laptop", scopes=["read"])
    assert person.user.credentials.count() == 2

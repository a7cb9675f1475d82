"""Makes calls that ask first, and repeats them."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from studio.approvals.models import Approval


def approval_in(sentence):
    return Approval.objects.get(pk=re.search(r"/approvals/(\w+)/ ", sentence)[1])


def ask(assistant, tool, **arguments):
    """Makes a first call, and returns its approval."""
    sentence = assistant.error(tool, **arguments)
    assert "asks first, so nothing has run" in sentence, sentence
    return approval_in(sentence)


def answer(person, approval, choice="once", **fields):
    form = "#deny" if choice == "deny" else "#form"
    page = person.web.submit(approval.get_absolute_url(), form, answer=choice, **fields)
    approval.refresh_from_db()
    return page


def text_of(result):
    return result["content"][0]["text"]


@contextmanager
def repeating(assistant, tool, times=1, **arguments):
    """Yields the futures of that many repeats, once the site in this process has them waiting."""
    from studio.approvals import waiting
    from tests.support.installation import until

    with ThreadPoolExecutor(times) as threads:
        repeats = [threads.submit(assistant.result, tool, **arguments) for _ in range(times)]
        until(lambda: waiting._waits[assistant.credential.pk] == times)
        yield repeats

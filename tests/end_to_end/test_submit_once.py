"""What a repeated submission gets, beyond the second click that test_every_form.py sends."""

import re

from tests.support.people import PASSWORD
from tests.support.web import Visitor, click_twice


def test_set_up_and_a_reset_by_mail_across_two_processes(installation, mailbox):
    options = ("--no-worker", "--workers", "2")
    with installation.serving(*options, STUDIO_EMAIL_URL=mailbox.url) as server:
        visitor, email = Visitor(server.url), "first@example.com"
        assert "Open the set-up link that studio serve printed" in visitor.get("/", True).text

        def twice(page, **fields):
            return visitor.get(click_twice(visitor, *visitor.fill(page, **fields)).location)

        link = re.search(r"http\S+/setup\S+", server.log)[0]
        assert "Overview" in twice(link, email=email, password=PASSWORD).one("h1").get_text()

        visitor = Visitor(server.url)
        assert "set-up link" not in visitor.get("/", True).text
        asked = twice("/accounts/password/reset/", email=email)
        [mail] = mailbox.bodies
        form = twice(asked, code=re.search(r"^[A-Z0-9-]{6,}\s*$", mail, re.M)[0])
        done = twice(form, password1=PASSWORD * 2, password2=PASSWORD * 2)
        assert "Overview" in done.one("h1").get_text()

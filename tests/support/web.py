"""A visitor to the dashboard without a browser: real requests, real forms."""

import re
import ssl
import time
from functools import cached_property

import httpx2
from bs4 import BeautifulSoup

from tests.support.asgi import Transport
from tests.support.assistant import at_once

# Loading the system's certificates for each client would take longer than most tests.
_NO_TLS_NEEDED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
MAIN_FORM = "main form[method=post]"


class Page:
    def __init__(self, response):
        self.response = response
        self.status = response.status_code
        self.location = response.headers.get("location")

    @cached_property
    def html(self):
        return BeautifulSoup(self.response.text, "html.parser")

    @cached_property
    def text(self):
        return " ".join(self.html.get_text(" ").split())

    def one(self, selector):
        found = self.html.select_one(selector)
        assert found, f"no {selector} in: {self.text}"
        return found

    def values(self, attribute):
        return [element[attribute] for element in self.html.select(f"[{attribute}]")]

    @property
    def problems(self):
        """The text of the summary above a refused form."""
        return " ".join(self.one("#problems").get_text(" ").split())

    def error_beside(self, field):
        return self.one(f'.field:has([name="{field}"]) > .errorlist').get_text()


def fields_of(page, form):
    """What a browser would send for the form as it stands."""
    fields, sent = {}, "[name]:not(button, [disabled], [type=file])"
    elsewhere = page.html.select(f'{sent}[form="{form.get("id")}"]')
    for field in [*form.select(sent), *elsewhere]:
        if field.name == "select":
            value = (field.select_one("[selected]") or field.option)["value"]
        elif field.name == "textarea":
            value = field.get_text().removeprefix("\n")
        elif field.get("type") == "checkbox" and not field.has_attr("checked"):
            continue
        else:
            value = field.get("value", "on" if field.get("type") == "checkbox" else "")
        fields.setdefault(field["name"], []).append(value)
    return fields


class Visitor:
    def __init__(self, url):
        self.origin = url
        self.http = httpx2.Client(
            base_url=url, timeout=120, transport=Transport(verify=_NO_TLS_NEEDED)
        )
        self.http.cookies.set("studio_csrf", "t" * 32, self.http.base_url.host)

    def adopt_session(self, user, signed_in_at=None):
        """Skips the password, whose hashing is slow on purpose."""
        from django.conf import settings

        from studio.accounts.sessions import SessionStore

        session = SessionStore()
        session.update(
            {
                "_auth_user_id": str(user.pk),
                "_auth_user_backend": settings.AUTHENTICATION_BACKENDS[0],
                "_auth_user_hash": user.get_session_auth_hash(),
                "account_authentication_methods_user": str(user.pk),
                "account_authentication_methods": [
                    {"method": "password", "at": signed_in_at or time.time()}
                ],
            }
        )
        session.create()
        self.session_key = session.session_key
        self.http.cookies.set("studio_session", session.session_key, self.http.base_url.host)
        return self

    def get(self, path, follow=False, **request):
        return Page(self.http.get(path, follow_redirects=follow, **request))

    def post(self, path, fields=None, follow=True, files=None, headers=None):
        own = {"X-CSRFToken": self.http.cookies["studio_csrf"], "Origin": self.origin}
        headers = {**own, "Accept": "text/html", **(headers or {})}
        return Page(
            self.http.post(path, data=fields, files=files, headers=headers, follow_redirects=follow)
        )

    def fill(self, page, form=MAIN_FORM, sees_preview=True, **fields):
        """Returns where a page's form goes and what it sends, with some fields changed."""
        page = self.get(page) if isinstance(page, str) else page
        element = page.one(form)
        target = element.get("action") or str(page.response.url)
        fields = fields_of(page, element) | fields
        if sees_preview and element.get("id") == "form" and page.html.select("#live-preview"):
            preview = self.post(target, fields, follow=False, headers={"X-Preview": "1"})
            fields |= {box["name"]: box["value"] for box in preview.html.select("[form=form]")}
        return target, fields

    def submit(self, page, form=MAIN_FORM, follow=True, files=None, **fields):
        """Sends a page's form as a person would, once its live preview has caught up."""
        return self.post(*self.fill(page, form, **fields), follow, files)

    def accept(self, page, **fields):
        """Presses the button under a page's warnings."""
        return self.submit(page, accepted=page.one("[name=accepted]")["value"], **fields)

    def sign_in(self, email, password):
        return self.submit("/accounts/login/", login=email, password=password)


def click_twice(visitor, target, fields, files=None):
    """Sends a form twice at once and once more afterwards, all with the cookies of its page.

    Returns the one answer that they all get. The visitor keeps the cookies of the last.
    """
    cookies = httpx2.Cookies(visitor.http.cookies)

    def click(clicker):
        clicker.http.cookies = httpx2.Cookies(cookies)
        return clicker.post(target, fields, False, files)

    answers = [*at_once(2, lambda _: click(Visitor(visitor.origin))), click(visitor)]
    assert len({(a.status, a.location, a.response.text) for a in answers}) == 1
    return answers[-1]


def key_in(text):
    return re.search(r"stk_\w{49}", text)[0]


def effects_on(page):
    """For each credential's name, what the page says that it gains, loses and has used."""
    return {
        row.a.get_text(): {dt.get_text(): dt.find_next("dd").get_text() for dt in row.select("dt")}
        for row in page.html.select("#effects li")
    }

"""A visitor to the dashboard without a browser: real HTTP, real forms."""

import re
import ssl
import time

import httpx2
from bs4 import BeautifulSoup

# Loading the system's certificates for each client would take longer than most tests.
_NO_TLS_NEEDED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Page:
    def __init__(self, response):
        self.response = response
        self.status = response.status_code
        self.location = response.headers.get("location")
        self.html = BeautifulSoup(response.text, "html.parser")
        self.text = " ".join(self.html.get_text(" ").split())

    def one(self, selector):
        found = self.html.select_one(selector)
        assert found, f"no {selector} in: {self.text}"
        return found

    def values(self, attribute):
        return [element[attribute] for element in self.html.select(f"[{attribute}]")]

    def error_beside(self, field):
        return self.one(f'.field:has([name="{field}"]) > .errorlist').get_text()


def _defaults(form):
    fields = {}
    for field in form.select("[name]:not(button, [disabled], [type=file])"):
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
        self.http = httpx2.Client(base_url=url, timeout=60, verify=_NO_TLS_NEEDED)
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
        headers = {"X-CSRFToken": self.http.cookies["studio_csrf"], **(headers or {})}
        return Page(
            self.http.post(path, data=fields, files=files, headers=headers, follow_redirects=follow)
        )

    def submit(self, page, form="main form[method=post]", follow=True, files=None, **fields):
        """Sends a page's form as it stands, with some fields changed."""
        page = self.get(page) if isinstance(page, str) else page
        element = page.one(form)
        target = element.get("action") or str(page.response.url)
        return self.post(target, _defaults(element) | fields, follow, files)

    def sign_in(self, email, password):
        return self.submit("/accounts/login/", login=email, password=password)


def key_in(text):
    return re.search(r"stk_\w{49}", text)[0]

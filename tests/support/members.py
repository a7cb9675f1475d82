"""People in an installation whose database is not the test process's own."""

import json
import uuid
from typing import NamedTuple

from tests.support.web import Visitor, key_in

_MAKE = """
import json
from tests.support.people import Person
made = [Person("http://localhost", admin=number == 0) for number in range({count})]
print(json.dumps([[person.email, person.web.session_key] for person in made]))
"""


class Key(NamedTuple):
    secret: str
    page: str


class Member:
    def __init__(self, url, email, session_key):
        self.url, self.email, self.session_key = url, email, session_key
        self.web = self.visitor()

    def visitor(self, connection=None):
        """A signed-in visitor, who keeps to this connection if one is given."""
        visitor = Visitor(self.url)
        cookies = {**visitor.http.cookies, "studio_session": self.session_key}
        visitor.http = connection or visitor.http
        visitor.http.cookies.clear()
        # Python's cookie jar files a host without a dot under this name.
        domain = visitor.http.base_url.host.replace("localhost", "localhost.local")
        for name, value in cookies.items():
            visitor.http.cookies.set(name, value, domain)
        return visitor

    def key(self, scopes, **fields):
        """Creates a key on its page. By default nothing asks first."""
        name, fields = uuid.uuid4().hex, {"ask_deleting": [], **fields}
        created = self.web.submit("/keys/new/", name=name, scopes=scopes.split(), **fields)
        listed = self.web.get("/keys/").html.find("a", string=name)
        return Key(key_in(created.text), listed["href"])


def members_of(installation, url, count):
    """Makes them all in one process, which is slow to start. The first is an admin."""
    made = json.loads(installation.python(_MAKE.format(count=count)))
    return [Member(url, *each) for each in made]

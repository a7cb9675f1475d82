"""What a person has been told, and a webhook's receiver."""

from standardwebhooks import Webhook

from studio.accounts.permissions import COMMAND_LINE
from studio.notifications import destinations, inbox
from tests.support.installation import until
from tests.support.loopback import StandIn


def notices_of(person, topic=""):
    """Oldest first."""
    entries = inbox.entries_of(person.user).filter(notice__kind__startswith=topic)
    return [entry.notice for entry in entries.reverse()]


def kinds_told(person, topic=""):
    return [notice.kind for notice in notices_of(person, topic)]


class Receiver(StandIn):
    """It is a destination for the length of a `with` block, if `add` is called."""

    destination = secret = None

    def add(self, url=None, **audience):
        address = destinations.read_address(url or f"{self.url}/hook/a-secret-path")
        self.destination = destinations.add(COMMAND_LINE, address, **audience)
        self.secret = self.destination.private.get("secret")
        return self

    def __exit__(self, *details):
        if self.destination:
            destinations.remove(COMMAND_LINE, self.destination)
        super().__exit__(*details)

    def events(self):
        """Everything that has arrived, as the specification's own library verifies it."""
        return [Webhook(self.secret).verify(s.body, dict(s.headers)) for s in list(self.seen)]

    def event(self, kind, **facts):
        def arrived():
            found = (e for e in self.events() if e["type"] == kind)
            return next((e for e in found if facts.items() <= e["data"].items()), None)

        return until(arrived, 90, kind)

"""The kinds of notice, and the topics by which people and destinations choose among them."""

from collections.abc import Iterable
from enum import StrEnum

from studio.core.fields import Words
from studio.errors import Refusal, quoted


class Kind(StrEnum):
    """The value is a webhook's `type`, so it never changes. Its first word is its topic."""

    APPROVAL_REQUESTED = "approval.requested"
    LEAK_REPORTED = "leak.reported"
    REVOKED = "credential.revoked"
    PAUSED = "credential.paused"
    EXPIRING = "credential.expiring"
    BUDGET_LOW = "budget.low"
    BUDGET_SPENT = "budget.spent"
    ALLOWANCE_LOW = "allowance.low"
    ALLOWANCE_SPENT = "allowance.spent"
    CAP_LOW = "cap.low"
    CAP_SPENT = "cap.spent"
    NEW_NETWORK = "network.new"
    TOOLS_OFFERED = "tools.offered"
    REFUSALS = "refusals.burst"
    ENGINE_DOWN = "engine.down"
    ENGINE_UP = "engine.up"
    SERVER_DOWN = "server.down"
    SERVER_UP = "server.up"
    REVIEW_NEEDED = "review.needed"
    WORKER_DOWN = "worker.down"
    WORKER_UP = "worker.up"
    TEST = "test.sent"

    @property
    def topic(self) -> str:
        return self.value.partition(".")[0]


TOPICS = {
    "approval": "A call waits for an approval",
    "leak": "A secret was reported as leaked",
    "credential": "Someone else revoked or paused a credential, or it expires soon",
    "budget": "A credential's budget is nearly or wholly spent",
    "allowance": "A monthly allowance is nearly or wholly spent",
    "cap": "A team's monthly cap is nearly or wholly spent",
    "network": "A key was used from a new network",
    "tools": "New tools are on offer",
    "refusals": "A burst of requests was refused",
    "engine": "A model's engine went down, or came back",
    "server": "A server went down, or came back",
    "review": "A server's definitions await review",
    "worker": "No worker is alive, or one is again",
}
# They concern no person or team, so only admins and the installation's destinations get them.
OF_THE_INSTALLATION = ("engine", "server", "review", "worker")


def known_topics(given: Iterable[str]) -> Words:
    """Returns the topics in their usual order, and refuses a typo. A plural or a kind will do."""
    spellings = {topic.removesuffix("s"): topic for topic in TOPICS}
    wanted = {name.lower().partition(".")[0].removesuffix("s"): name for name in given}
    if unknown := [name for spelling, name in wanted.items() if spelling not in spellings]:
        words = f"{quoted(unknown[0])} is not one of the events: {', '.join(TOPICS)}."
        raise Refusal(words, field="events")
    return tuple(topic for spelling, topic in spellings.items() if spelling in wanted)

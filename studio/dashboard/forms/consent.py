"""The form with which a person approves a connection."""

from dataclasses import replace
from datetime import datetime

from django import forms
from django.template.defaultfilters import date
from django.utils import timezone

from studio.credentials.limits import Limits, loosened
from studio.dashboard.forms.limits import as_fields, may_delete
from studio.dashboard.forms.previewed import PreviewedForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import connections
from studio.flows.limit_checks import still_asked
from studio.ledger import budgets
from studio.oauth.authorization import AuthorizationRequest

# The fields that are shown only when the earlier connection has that limit. Someone who
# may use servers can always choose tools.
_CARRIED_FIELDS = {
    "tools": ("limit_tools", "tools"),
    "models": ("limit_models", "models"),
    "rate_limit": ("rate_limit",),
    "addresses": ("addresses",),
}


class ConsentForm(PreviewedForm):
    """Starts from the client's earlier connection, so that approving again loosens nothing."""

    keep_expiry = forms.BooleanField(required=False)

    for_assistant = True

    def __init__(self, request: Request, asked: AuthorizationRequest) -> None:
        self.asked = asked
        self.earlier = earlier = asked.earlier_connection(request.user)
        self.before = earlier.limits if earlier else Limits()
        live = earlier if earlier and not earlier.ended else None
        self.held = live.scopes if live else ()
        self.added = [scope for scope in asked.scopes if scope not in self.held]
        self._earlier_expiry = live.expires_at if live else None
        harmless = [name for name, scope in self.registry.scopes.items() if scope.ticked_by_default]
        ticked = self.registry.known_scopes([*self.held, *asked.scopes] or harmless)
        # The delete scopes have a box of their own, which starts ticked.
        others = tuple(name for name in self.before.ask_first if not may_delete(name))
        carried = as_fields(replace(self.before, ask_first=others))
        super().__init__(request, carried | {"scopes": ticked, "keep_expiry": True})
        self.offer_to(request.user, self.before)
        for limit, names in _CARRIED_FIELDS.items():
            always = limit == "tools" and "new_tools" in self.fields
            for name in names if getattr(self.before, limit) is None and not always else ():
                del self.fields[name]
        if self._earlier_expiry:
            day = date(timezone.localtime(self._earlier_expiry), "j M Y")
            self.fields["keep_expiry"].label = f"Expire on {day}, as its other connection does"
        else:
            del self.fields["keep_expiry"]

    @property
    def expires_at(self) -> datetime | None:
        return self._earlier_expiry if self.readable().get("keep_expiry") else None

    @property
    def carried_spending(self) -> int:
        """What the earlier connection has spent that will count against this one's budget."""
        limits = self.limits()
        if self.earlier is None or self.before.budget is None or limits.budget is None:
            return 0
        return budgets.spent(self.earlier.pk, limits.budget_period)

    @property
    def loosenings(self) -> list[str]:
        """A phrase for each limit of the earlier connection that this one would not keep."""
        if self.earlier is None:
            return []
        before = still_asked(self.before, self.limits())
        words = {
            "tools": "its list of tools",
            "models": "its list of models",
            "budget": "" if before.budget is None else f"its budget of {before.budget_text}",
            "rate_limit": f"its rate of {before.requests_a_minute:,} requests a minute",
            "addresses": "its list of addresses",
            "new_tools": "waiting for you to add new tools",
            "ask_first": "asking first",
            "ask_above": "the price above which it asks first",
        }
        found = [words[name] for name in loosened(self.limits(), before) if name in words]
        return found + (["its expiry"] if self._earlier_expiry and not self.expires_at else [])

    def shows(self) -> object:
        client, earlier = self.asked.client, self.earlier
        who = [client.label, client.vouched_for, self.request.user.pk]
        return [
            super().shows(),
            who,
            earlier and [earlier.pk, earlier.paused_at],
            self.loosenings,
            self.expires_at,
        ]

    def check(self) -> None:
        actor = actor_of(self.request)
        connections.check_approval(actor, self.request.user, self.limits(), self.earlier)
        self.require_tools(", or deny the request")

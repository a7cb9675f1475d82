"""Approvals, destinations and deliveries as plain records, for the command line and the API."""

from studio.approvals.models import Approval
from studio.core.public_url import base_url
from studio.notifications.models import Delivery, Destination
from studio.ops.records import Record

_OF_APPROVAL = (
    *("id", "status", "tool", "price", "answerer", "credential_id", "created_at", "expires_at"),
    *("answered_at", "answered_by", "standing_until", "used_at", "reason"),
)


def of_approval(approval: Approval) -> Record:
    """Leaves out its arguments. Select `credential` and `owner` along with it."""
    return {name: getattr(approval, name) for name in _OF_APPROVAL} | {
        "credential_name": approval.credential.name,
        "user": approval.owner.email,
        "url": base_url() + approval.get_absolute_url(),
    }


def of_destination(destination: Destination) -> Record:
    return {
        "name": destination.name,
        "kind": "webhook" if destination.is_webhook else "apprise",
        "leads_to": destination.label,
        "team": destination.team.name if destination.team else None,
        "events": destination.events,
        "created_at": destination.created_at,
    }


def of_delivery(delivery: Delivery) -> Record:
    notice = delivery.notice
    told = {"type": notice.kind, "title": notice.title, "at": notice.at}
    return told | {
        name: getattr(delivery, name)
        for name in ("status", "attempts", "tried_at", "due_at", "problem")
    }

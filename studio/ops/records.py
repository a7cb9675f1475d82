"""People, teams and API tokens as plain records, for the command line and the API."""

from typing import Any

from studio.accounts import rules
from studio.accounts.models import Policy, Team, User
from studio.credentials.models import ApiToken
from studio.ledger import team_caps

Record = dict[str, Any]


def of_person(person: User, policy: Policy) -> Record:
    """Select `account` and `team` along with them."""
    return {
        "email": person.email,
        "team": person.team.name if person.team else None,
        "balance": person.account.balance,
        "held": person.account.held,
        "active": person.is_active and not person.has_ended,
        "admin": person.is_admin,
        "lead": person.is_lead,
        "service": person.is_service,
        "ends": person.last_day,
        "rules": {name: rule._asdict() for name, rule in rules.in_force(person, policy).items()},
    }


def of_team(team: Team) -> Record:
    members = team.members.filter(is_active=True)
    return {
        "name": team.name,
        "members": members.count(),
        "leads": sorted(members.filter(is_lead=True).values_list("email", flat=True)),
        "monthly_cap": team.monthly_cap,
        "used_this_month": team_caps.used(team.pk),
        "group": team.group,
        "rules": team.rules,
    }


def of_api_token(token: ApiToken) -> Record:
    fields = (
        "id",
        "name",
        "fragment",
        "read_only",
        "status",
        "created_at",
        "expires_at",
        "used_at",
    )
    return {name: getattr(token, name) for name in fields} | {"user": token.owner.email}

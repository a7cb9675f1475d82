"""Who is told: the people who look after an account, a team or the installation."""

from django.db.models import QuerySet
from django.utils import timezone

from studio.accounts.models import User


def reachable() -> QuerySet[User]:
    return User.objects.filter(is_active=True, is_service=False).exclude(
        ends_at__lte=timezone.now()
    )


def admins() -> list[int]:
    return list(reachable().filter(is_admin=True).values_list("pk", flat=True))


def leads(team_id: int | None) -> list[int]:
    found = reachable().filter(is_lead=True, team_id=team_id or 0)
    return list(found.values_list("pk", flat=True))


def overseers(owner: User) -> list[int]:
    """Returns the leads of the owner's team or else the admins, and never the owner."""
    others = [pk for pk in leads(owner.team_id) if pk != owner.pk]
    return others or [pk for pk in admins() if pk != owner.pk]


def caretakers(owner: User) -> list[int]:
    """Returns the person or, for a service account, those who oversee it."""
    return overseers(owner) if owner.is_service else [owner.pk]

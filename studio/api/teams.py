"""Teams and their rules."""

from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.accounts.models import Team as TeamRow
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import renaming
from studio.api.fields import RULE_FIELDS, Input, Number, RuleChanges, optional
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Outcome, Written, write
from studio.credentials.models import Credential
from studio.flows import teams
from studio.ops import records
from studio.ops.records import Record

router = Router(tags=["Teams"])


class Team(BaseModel):
    name: str
    members: int
    leads: list[str]
    monthly_cap: int | None
    used_this_month: int
    group: str
    rules: dict[str, list[str] | bool | int | None] = Field(description="Only those that it sets.")


class TeamChanges(Input):
    name: str = optional("A new name.")
    monthly_cap: Number | None = optional("The most that its members spend together in a month.")
    group: str = optional("Its group in single sign-on. If empty, its name is matched.")
    rules: RuleChanges = optional()


@router.get("/teams", response=Page[Team])
def list_teams(request: Request, query: Query[Paging]) -> Record:
    """Lists teams, by name."""
    found = TeamRow.objects.live()
    return page_of(found, ("folded_name",), query, lambda rows: map(records.of_team, rows))


@router.get("/teams/{name}", response=Team)
def get_team(request: Request, name: str) -> Record:
    """Gives one team."""
    return records.of_team(lookups.or_404(teams.find, name))


@router.put("/teams/{name}", response=Written[Team])
def put_team(request: Request, name: str, body: TeamChanges, dry_run: bool = False) -> Record:
    """Creates or changes a team. A field that is left out stays as it is."""
    columns = body.given()
    rules = columns.pop("rules", None)

    def find() -> TeamRow | None:
        # By its new name too, so that a renaming can be repeated.
        return teams.named(name) or teams.named(body.name or name)

    def change() -> Record:
        if team := find():
            changed = teams.change(request.actor, team, rules, **columns)
        else:
            changed, team = (
                True,
                teams.create(request.actor, rules=rules, **{"name": name} | columns),
            )
        return {"changed": changed, "result": records.of_team(TeamRow.objects.get(pk=team.pk))}

    known = find()
    touched = Credential.objects.live().filter(owner__team=known) if known else None
    with renaming(RULE_FIELDS):
        return write(change, dry_run, touched)


@router.delete("/teams/{name}", response=Outcome)
def delete_team(request: Request, name: str, dry_run: bool = False) -> Record:
    """Removes a team that has no active members. Its past spending stays with it."""

    def change() -> Record:
        if team := teams.named(name):
            teams.remove(request.actor, team)
        return {"changed": team is not None}

    return write(change, dry_run)

"""The settings that hold for everyone."""

from decimal import Decimal

from ninja import Router
from pydantic import BaseModel

from studio.accounts.models import Policy
from studio.api.authentication import Request
from studio.api.fields import Input, Names, Number, optional
from studio.api.writes import Written, write
from studio.credentials.models import Credential
from studio.flows.policy_changes import change_policy, settings_of
from studio.ops.records import Record

router = Router(tags=["Settings"])


class Settings(BaseModel):
    default_ceiling: list[str]
    default_models: list[str] | None
    default_allowance: int | None
    longest_key_days: int
    own_keys: bool
    default_ask_first: list[str]
    default_ask_above: int | None
    lead_answers: bool
    require_second_factor: bool
    open_registration: bool
    fetch_documents: bool
    keep_outputs_days: int | None
    keep_inputs_days: int | None
    storage_quota_mb: int | None
    input_hosts: list[str]
    credit_value: float | None
    currency: str


class SettingChanges(Input):
    default_ceiling: Names = optional("The scopes of those with no nearer rule.")
    default_models: Names | None = optional("Null allows any.")
    default_allowance: Number | None = optional("Credits to top up to each month.")
    longest_key_days: Number = optional()
    own_keys: bool = optional("Whether people may issue their own keys.")
    default_ask_first: Names = optional("The tools and scopes whose calls wait for an approval.")
    default_ask_above: Number | None = optional("The price above which any call does.")
    lead_answers: bool = optional("Whether a lead or an admin answers, not the owner.")
    require_second_factor: bool = optional()
    open_registration: bool = optional("Whether OAuth clients may register themselves.")
    fetch_documents: bool = optional("Whether clients' metadata documents are fetched.")
    keep_outputs_days: Number | None = optional("Older ones are deleted within minutes.")
    keep_inputs_days: Number | None = optional("Older ones are deleted within minutes.")
    storage_quota_mb: Number | None = optional("For each person.")
    input_hosts: Names = optional("The hosts from which a generation's input may be fetched.")
    credit_value: float | None = optional("What one credit is worth.")
    currency: str = optional("Three letters, such as USD.")


@router.get("/settings", response=Settings)
def get_settings(request: Request) -> Record:
    """Gives the settings."""
    return settings_of(Policy.current())


@router.patch("/settings", response=Written[Settings])
def change_settings(request: Request, body: SettingChanges, dry_run: bool = False) -> Record:
    """Changes the settings that are given."""
    given = body.given()
    if body.credit_value is not None:
        given["credit_value"] = Decimal(str(body.credit_value))

    def change() -> Record:
        changed = change_policy(request.actor, Policy.current(), **given)
        return {"changed": changed, "result": settings_of(Policy.current())}

    return write(change, dry_run, Credential.objects.live())

"""`studio settings`."""

import re
from decimal import Decimal
from typing import Any

import click

from studio.cli.effects import apply_and_show, dry_run_option
from studio.cli.output import json_option, show, table
from studio.cli.rule_options import number_or_none, rule_options, take_rules
from studio.cli.startup import prepare


def _record() -> dict[str, Any]:
    from studio.accounts.models import Policy
    from studio.flows.policy_changes import settings_of

    record = settings_of(Policy.current())
    value = record["credit_value"]
    return record | {"credit_value": None if value is None else float(value)}


def _money(text: str) -> Decimal | None:
    if text.strip().lower() == "none":
        return None
    if not re.fullmatch(r"\d{1,9}(\.\d+)?|\.\d+", text.strip(), re.ASCII):
        raise click.UsageError("--credit-value takes a number like 0.02, or none.")
    return Decimal(text)


@click.group()
def settings() -> None:
    """Show and change the settings that hold for everyone."""


@settings.command("show")
@json_option
def show_settings(as_json: bool) -> None:
    """List the settings."""
    prepare()
    record = _record()
    rows = ((n, ",".join(v) if isinstance(v, tuple) else str(v).lower()) for n, v in record.items())
    show(as_json, record, table(rows))


@settings.command("set")
@rule_options
@click.option("--require-second-factor/--no-require-second-factor", default=None)
@click.option("--open-registration/--no-open-registration", default=None)
@click.option("--fetch-documents/--no-fetch-documents", default=None)
@click.option("--keep-outputs-days", metavar="N|none", help="Older ones are deleted in minutes.")
@click.option("--keep-inputs-days", metavar="N|none", help="Older ones are deleted in minutes.")
@click.option("--storage-quota-mb", metavar="N|none", help="For each person.")
@click.option("--input-hosts", metavar="HOST,…|none", help="Where an input may be fetched from.")
@click.option("--credit-value", metavar="AMOUNT|none", help="What one credit is worth.")
@click.option("--currency", metavar="CODE")
@dry_run_option
@json_option
def set_settings(dry_run: bool, as_json: bool, **options: Any) -> None:
    """Change settings. The rules here are the defaults, for those with none nearer."""
    prepare()
    from studio.accounts.models import Policy
    from studio.accounts.permissions import COMMAND_LINE
    from studio.accounts.rules import DEFAULT_COLUMNS
    from studio.core.fields import split_words
    from studio.credentials.models import Credential
    from studio.flows.policy_changes import change_policy

    rules = {DEFAULT_COLUMNS[name]: value for name, value in take_rules(options).items()}
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"keep_outputs_days", "keep_inputs_days", "storage_quota_mb"}:
        given[name] = number_or_none(given[name], f"--{name.replace('_', '-')}")
    if "input_hosts" in given:
        given["input_hosts"] = [
            host for host in split_words(given["input_hosts"]) if host != "none"
        ]
    if "credit_value" in given:
        given["credit_value"] = _money(given["credit_value"])
    policy = Policy.current()
    apply_and_show(
        lambda: change_policy(COMMAND_LINE, policy, **rules, **given),
        Credential.objects.live() if rules else Credential.objects.none(),
        _record,
        "The settings are saved.",
        dry_run=dry_run,
        as_json=as_json,
    )

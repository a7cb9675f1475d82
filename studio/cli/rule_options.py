"""The options that set rules, which a person, a team and the settings share."""

from collections.abc import Callable
from typing import Any

import click

_Command = Callable[..., None]
_RULES = (
    "scopes",
    "models",
    "allowance",
    "longest_key_days",
    "own_keys",
    "ask_first",
    "ask_above",
    "lead_answers",
)


def number_or_none(text: str, option: str) -> int | None:
    if text.strip().lower() == "none":
        return None
    try:
        return int(text)
    except ValueError:
        raise click.UsageError(f"{option} takes a whole number, or none.") from None


def rule_options(command: _Command) -> _Command:
    for option in (
        click.option(
            "--lead-answers/--owner-answers",
            default=None,
            help="Who answers what a rule or a tool requires.",
        ),
        click.option("--ask-above", metavar="N|none", help="Calls at a higher price ask first."),
        click.option("--ask-first", metavar="A,B|none", help="Tools or scopes that ask first."),
        click.option(
            "--own-keys/--no-own-keys", default=None, help="Whether they may issue their own keys."
        ),
        click.option("--longest-key-days", type=int, metavar="N", help="The longest key life."),
        click.option("--allowance", metavar="N|none", help="Credits to top up to each month."),
        click.option("--models", metavar="A,B|any", help="The models that they may use."),
        click.option("--scopes", metavar="A,B", help="The scope ceiling."),
    ):
        command = option(command)
    return command


inherit_option = click.option(
    "--inherit", default="", metavar="RULE,…", help="Drop these rules, such as scopes or allowance."
)


def take_rules(options: dict[str, Any]) -> dict[str, Any]:
    """Removes the rules' options from a command's, and returns the changes that they ask for."""
    from studio.accounts.rules import INHERIT
    from studio.core.fields import split_words

    given = {name: value for name in _RULES if (value := options.pop(name)) is not None}
    if "scopes" in given:
        given["scopes"] = split_words(given["scopes"])
    if "models" in given:
        given["models"] = None if given["models"].lower() == "any" else split_words(given["models"])
    if "ask_first" in given:
        given["ask_first"] = (
            () if given["ask_first"].lower() == "none" else split_words(given["ask_first"])
        )
    for name in given.keys() & {"allowance", "ask_above"}:
        given[name] = number_or_none(given[name], f"--{name.replace('_', '-')}")
    for name in split_words(options.pop("inherit", "").replace("-", "_")):
        if name not in _RULES or name in given:
            rules = ", ".join(_RULES).replace("_", "-")
            raise click.UsageError(f"--inherit takes any of {rules}, unless it is set as well.")
        given[name] = INHERIT
    return given

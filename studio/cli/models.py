"""`studio model`."""

from typing import Any, BinaryIO

import click

from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare
from studio.errors import Refusal


@click.group()
def model() -> None:
    """Add and list models."""


@model.command()
@click.argument("id")
@click.option("--engine", required=True, help="openai, comfyui, speech, or one that you installed.")
@click.option("--url", default="", help="An OpenAI-compatible URL includes its /v1.")
@click.option("--output", required=True, type=click.Choice(["image", "audio", "video"]))
@click.option("--credits", required=True, type=int, help="Its price.")
@click.option("--name", default="", help="[default: ID]")
@click.option("--description", default="", help="Helps an assistant choose it.")
@click.option("--remote-model", default="", help="The engine's name for it.  [default: ID]")
@click.option("--workflow", type=click.File("rb"), help="A ComfyUI workflow in the API format.")
@click.option("--bind", multiple=True, metavar="ROLE=NODE.INPUT", help="Overrides a guess.")
@click.option("--secret-env", default="", metavar="VAR", help="The variable that holds its secret.")
@click.option(
    "--auth",
    type=click.Choice(["bearer", "api-key", "basic"]),
    help="How the secret is sent.  [default: api-key if the URL has ?api-version=, else bearer]",
)
@click.option("--needs-input", is_flag=True, help="It edits an image.")
@click.option("--sizes", default="", metavar="WxH,…")
@click.option("--option", multiple=True, metavar="NAME=A,B", help="The first value is the default.")
@click.option("--concurrency", type=int, default=2, show_default=True, help="Simultaneous jobs.")
@click.option("--time-limit", type=int, default=600, show_default=True, help="In seconds.")
@json_option
def add(
    workflow: BinaryIO | None,
    bind: tuple[str, ...],
    sizes: str,
    option: tuple[str, ...],
    as_json: bool,
    **columns: Any,
) -> None:
    """Add a model and turn it on, without calling its engine."""
    prepare()
    from studio.activity.events import COMMAND_LINE
    from studio.generations import catalog
    from studio.generations.engines import choices, workflows
    from studio.generations.models import MediaModel

    columns["auth"] = columns["auth"] or ("api-key" if "?" in columns["url"] else "bearer")
    added = MediaModel(
        sizes=choices.parse_sizes(sizes),
        options=choices.parse_options("\n".join(option)),
        **columns,
    )
    if workflow:
        added.workflow = workflows.read(workflow.read(workflows.LARGEST_WORKFLOW + 1))
        added.bindings = workflows.guess_bindings(added.workflow)
    for role, _, target in (binding.partition("=") for binding in bind):
        if role not in workflows.ROLES:
            raise Refusal(f"--bind takes one of {', '.join(workflows.ROLES)}, like prompt=6.text.")
        added.bindings = {k: v for k, v in (added.bindings | {role: target}).items() if v}
    catalog.save(COMMAND_LINE, added)
    problem = catalog.Listing(added).problem
    lines = [f"Added {added.pk}.", *(f"  {k} goes to {v}" for k, v in added.bindings.items())]
    record = {
        "id": added.pk,
        "engine": added.engine,
        "bindings": added.bindings,
        "problem": problem,
    }
    show(as_json, record, "\n".join(filter(None, [*lines, problem])))


@model.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List models, and why any of them is not offered."""
    prepare()
    from studio.generations import catalog

    records = [
        {
            "id": listing.model.pk,
            "engine": listing.model.engine,
            "credits": listing.model.credits,
            "status": listing.problem or ("on" if listing.model.enabled else "off"),
        }
        for listing in catalog.everything()
    ]
    rows = [list(record.values()) for record in records]
    show(as_json, records, table([["ID", "ENGINE", "CREDITS", "STATUS"], *rows]))

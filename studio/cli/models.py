"""`studio model`."""

import os
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare
from studio.errors import Refusal, quoted

if TYPE_CHECKING:
    from studio.generations.models import MediaModel

_AUTHENTICATIONS = ("bearer", "api-key", "key", "basic")


@click.group()
def model() -> None:
    """Add, change and remove models."""


@model.command()
@click.argument("id")
@click.option(
    "--engine", required=True, help="openai, comfyui, fal, replicate, speech, or your own."
)
@click.option("--url", default="", help="An OpenAI-compatible URL includes its /v1.")
@click.option("--output", required=True, type=click.Choice(["image", "audio", "video"]))
@click.option("--credits", required=True, type=int, help="Its price.")
@click.option("--name", default="", help="[default: ID]")
@click.option("--description", default="", help="Helps an assistant choose it.")
@click.option("--remote-model", default="", help="The engine's name for it.  [default: ID]")
@click.option("--workflow", type=click.File("rb"), help="A ComfyUI workflow in the API format.")
@click.option(
    "--bind",
    multiple=True,
    metavar="ROLE=INPUT",
    help="Overrides a guess. Repeat a role for several inputs; ROLE= binds it to none.",
)
@click.option("--secret-env", default="", metavar="VAR", help="The variable that holds its secret.")
@click.option(
    "--auth",
    type=click.Choice(_AUTHENTICATIONS),
    help="How the secret is sent.  [default: what is usual at that address]",
)
@click.option(
    "--input-image",
    type=click.Choice(["none", "optional", "required"]),
    help="Whether an OpenAI-compatible model edits an image.  [default: none]",
)
@click.option("--needs-input", is_flag=True, help="The same as --input-image required.")
@click.option("--most-inputs", type=int, help="Images in one edit, with the mask.")
@click.option("--sizes", default="", metavar="WxH,…", help="The first is the default.")
@click.option(
    "--size-fields",
    type=click.Choice(["size", "width-height"]),
    help="How a size is sent.  [default: width-height at Together, else size]",
)
@click.option("--prompt-limit", type=int, help="In characters.  [default: the model's usual one]")
@click.option("--option", multiple=True, metavar="NAME=A,B", help="The first value is the default.")
@click.option("--concurrency", type=int, help="Simultaneous jobs.  [default: 2, or 100 if hosted]")
@click.option("--time-limit", type=int, help="In seconds.  [default: 600, or 3600 if hosted]")
@json_option
def add(
    workflow: BinaryIO | None,
    bind: tuple[str, ...],
    input_image: str | None,
    sizes: str,
    option: tuple[str, ...],
    as_json: bool,
    **columns: Any,
) -> None:
    """Add a model and turn it on. Only a hosted model's service is called, for its inputs."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.generations import catalog, hosted_setup
    from studio.generations.engines import choices, workflow_roles, workflows

    columns["auth"] = columns["auth"] or ("api-key" if "?" in columns["url"] else None)
    if columns["needs_input"] and input_image not in (None, "required"):
        raise Refusal(f"--needs-input contradicts --input-image {input_image}.")
    added = catalog.new_model(
        columns.pop("engine"),
        sizes=choices.parse_sizes(sizes),
        options=choices.parse_options("\n".join(option)),
        **columns,
    )
    added.input_image = input_image or added.input_image
    if workflow:
        added.workflow = workflows.read(workflow.read(workflows.LARGEST_WORKFLOW + 1))
    added.bindings = workflow_roles.guess(workflows.of(added))
    unread = hosted_setup.read_schema(COMMAND_LINE, added)
    bindings = added.bindings | _parse_bindings(bind, hosted_setup.roles_of(added))
    added.bindings = {role: inputs for role, inputs in bindings.items() if inputs}
    catalog.save(COMMAND_LINE, added)
    problem = catalog.Listing(added).problem
    samples = workflow_roles.samples(workflows.of(added), added.bindings, added.options)
    lines = [f"Added {added.pk}."]
    lines += [f"  {role} goes to {', '.join(inputs)}" for role, inputs in added.bindings.items()]
    if samples:
        lines.append("Every job still sends these values from the workflow:")
        lines += [f"  {each.input} ({each.node}), {each.kind}: {each.value}" for each in samples]
    record = {
        "id": added.pk,
        "engine": added.engine,
        "bindings": added.bindings,
        "samples": samples,
        "problem": problem,
        **({"warning": unread} if unread else {}),
    }
    show(as_json, record, "\n".join(filter(None, [*lines, unread, problem])))


def _parse_bindings(given: tuple[str, ...], roles: tuple[str, ...]) -> dict[str, list[str]]:
    bindings: dict[str, list[str]] = {}
    for role, _, target in (binding.partition("=") for binding in given):
        if role not in roles:
            raise Refusal(f"--bind takes one of {', '.join(roles)}, like prompt=6.text.")
        inputs = bindings.setdefault(role, [])
        if target and target not in inputs:
            inputs.append(target)
    return bindings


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


def _stored(model_id: str) -> "MediaModel":
    from studio.generations.models import MediaModel

    found = MediaModel.objects.filter(pk=model_id.strip().lower()).first()
    if found is None:
        raise Refusal(f"No model has the id {quoted(model_id)}. See `studio model list`.")
    return found


@model.command("set")
@click.argument("model_id", metavar="ID")
@click.option("--enable/--disable", "enabled", default=None, help="Whether it is offered.")
@click.option("--credits", type=int, help="Its price.")
@click.option("--name")
@click.option("--description")
@click.option("--url", help="Another host clears its secret, unless you give one too.")
@click.option("--remote-model")
@click.option("--secret-env", metavar="VAR", help="The variable that holds its secret.")
@click.option("--auth", type=click.Choice(_AUTHENTICATIONS))
@click.option("--input-image", type=click.Choice(["none", "optional", "required"]))
@click.option("--most-inputs", type=int)
@click.option("--sizes", metavar="WxH,…")
@click.option("--prompt-limit", type=int)
@click.option("--concurrency", type=int)
@click.option("--time-limit", type=int, help="In seconds.")
@json_option
def set_model(model_id: str, secret_env: str | None, as_json: bool, **columns: Any) -> None:
    """Change a model, or turn it on or off. Jobs that are held keep their price."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.generations import catalog, hosted_setup
    from studio.generations.engines import choices

    before, changed = _stored(model_id), _stored(model_id)
    for column, value in columns.items():
        if value is not None:
            setattr(changed, column, choices.parse_sizes(value) if column == "sizes" else value)
    if hosted_setup.lacks_schema(changed) and (
        unread := hosted_setup.read_schema(
            COMMAND_LINE, changed, os.environ.get(secret_env or "", "").strip()
        )
    ):
        click.echo(unread, err=True)
    cleared = catalog.secrets_cleared(before, changed, secret_env or "")
    catalog.save(COMMAND_LINE, changed, as_read=before, secret_env=secret_env)
    record = {"id": changed.pk, "credits": changed.credits, "enabled": changed.enabled}
    text = f"Saved {changed.pk}" + "".join(f", and cleared {each}" for each in cleared)
    show(as_json, record | {"cleared": cleared}, f"{text}.")


@model.command()
@click.argument("model_id", metavar="ID")
@json_option
def remove(model_id: str, as_json: bool) -> None:
    """Remove a model, with its settings and secret. What it generated stays."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.generations import catalog

    found = _stored(model_id)
    removed = found.pk
    catalog.remove(COMMAND_LINE, found)
    show(as_json, {"id": removed}, f"Removed {removed}.")

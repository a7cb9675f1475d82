"""`studio preview`."""

import click

from studio.cli.keys import find_credential
from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare


@click.command()
@click.option("--scopes", metavar="A,B", help="Preview an imagined key with these scopes.")
@click.option("--credential", metavar="ID", help="Preview an existing key or connection.")
@click.option("--narrow-scope", default="", metavar="S", help="A value of X-MCP-Scope.")
@click.option("--narrow-tools", default="", metavar="T", help="A value of X-MCP-Tools.")
@json_option
def preview(
    scopes: str | None, credential: str | None, narrow_scope: str, narrow_tools: str, as_json: bool
) -> None:
    """Show the tools that a credential sees, and why the others are withheld."""
    if (scopes is None) == (credential is None):
        raise click.UsageError("Give either --scopes or --credential.")
    prepare()
    from studio.access import narrowing, registry
    from studio.access.preview import Preview
    from studio.core.fields import split_words
    from studio.credentials.limits import Limits
    from studio.credentials.principal import Principal, principal_of
    from studio.flows import limit_checks
    from studio.ops.credential_records import of_preview

    if credential is None:
        principal = Principal(limit_checks.checked(Limits(split_words(scopes or ""))))
    else:
        principal = principal_of(find_credential(credential))
    tools = registry.current()
    seen = Preview(tools, principal, narrowing.parse(tools, narrow_scope, narrow_tools))
    ignored = seen.narrowing.ignored
    record = of_preview(seen) | {"models": principal.models}
    rows = []
    for tool, denial in seen.verdicts:
        if denial:
            rows.append(("withheld", tool.name, denial.message))
        elif asking := seen.asking.get(tool.name):
            rows.append(("asks first", tool.name, asking.explanation))
        else:
            rows.append(("listed", tool.name, tool.title))
    note = f"\nIgnored in the narrowing: {', '.join(ignored)}" if ignored else ""
    show(as_json, record, table(rows) + note)

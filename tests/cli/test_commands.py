"""The command line."""

import io

import pytest
from click.testing import CliRunner

from studio import cli
from tests.support.commands import every_command


@pytest.mark.parametrize("path", list(every_command(cli.studio)), ids=" ".join)
def test_help(path):
    assert CliRunner().invoke(cli.studio, [*path, "--help"]).output.startswith("Usage:")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("user create nonsense", "not an email address"),
        ("user create {email}", "already"),
        ("user create new@example.com --password-stdin", "too short"),
        ("credits grant nobody@example.com 5", "Nobody"),
        ("credits grant {email} -5", "between 1 and"),
        ("credits grant {email} many", "not a valid integer"),
        ("key create --user {email} --name x --scopes write", "'write' is not one of the scopes"),
        ("key create --user {email} --name x --scopes read --tools get", "not one of the tools"),
        ("key create --user {email} --name x --scopes read --models x", "not one of the models"),
        ("key create --user {email} --name x --scopes read --expires-in-days 0", "between 1 and"),
        ("key create --user {email} --name x", "--scopes"),
        ("key revoke {secret}", "No credential"),
        ("key rotate {id} --overlap-hours 169", "168"),
        ("preview", "either"),
        ("model add x --engine nope --output image --credits 1", "No engine"),
        (
            "model add x --engine comfyui --url http://a --output image --credits 1",
            "needs a workflow",
        ),
        ("model add x --engine openai --url http://a --output video --credits 1", "image or audio"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(
    person, assistant, monkeypatch, capsys, arguments, cause
):
    values = {"email": person.email, "secret": assistant.secret, "id": assistant.credential.pk}
    monkeypatch.setattr("sys.argv", ["studio", *arguments.format(**values).split()])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"short")))
    with pytest.raises(SystemExit) as ending:
        cli.main()
    printed = capsys.readouterr()
    [line] = printed.err.splitlines()
    assert ending.value.code and cause in line and not printed.out
    assert assistant.secret not in line

"""A fresh clone, a wheel and a git install each run the main job."""

import os
import re
import shlex
import site
import subprocess
import sys

import psutil
import pytest

from tests.support.assistant import Assistant
from tests.support.installation import ROOT, Installation, Server, free_port
from tests.support.people import PASSWORD
from tests.support.pictures import SVG
from tests.support.web import Visitor, key_in

pytestmark = [pytest.mark.own_set_up, pytest.mark.slow]


def run(*command, **options):
    subprocess.run(command, check=True, capture_output=True, **options)


@pytest.fixture
def clone(tmp_path):
    """A repository with the files as they are now, committed or not."""
    names = subprocess.check_output(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, text=True
    )
    folder = tmp_path / "clone"
    for name in filter(None, names.split("\0")):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes((ROOT / name).read_bytes())
    author = [
        "-c",
        "user.name=Tests",
        "-c",
        "user.email=tests@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "As it stands"]):
        run("git", *step, cwd=folder)
    return folder


def main_job(server):
    visitor = Visitor(server.url)
    link = re.search(r"http\S+/setup\S+", server.log)[0]
    page = visitor.submit(link, email="first@example.com", password=PASSWORD)
    assert all(visitor.get(path).status == 200 for path in page.values("src"))
    shown = visitor.submit("/keys/new/", name="Mine", scopes=["read", "generate"])
    assistant = Assistant(server.url, key_in(shown.text))
    assert assistant.tool_names() == shown.values("data-tool")
    assert assistant.output(assistant.start("svg-render", SVG)).startswith(b"\x89PNG")
    visitor.submit(shown.values("data-shown-once")[0] + "revoke/")
    assert assistant.status() == 401


def test_the_readmes_commands_in_a_fresh_clone(clone):
    first_block = re.search(r"```sh\n(.*?)```", (clone / "README.md").read_text(), re.S)[1]
    start, test = (shlex.split(line, comments=True) for line in first_block.splitlines())
    installation = Installation(
        clone, embedded=True, MAKEFLAGS="", PYTHONPATH="", PYTHON=os.path.realpath(sys.executable)
    )
    # pip would compile thousands of modules that are never imported.
    settings = {"PIP_COMPILE": "false"}
    server = Server(installation, [f"ARGS=--port {free_port()}"], settings, command=start)
    try:
        main_job(server.ready(900))
        processes = server.descendants()
    finally:
        server.stop()
    assert not psutil.wait_procs(processes, 60)[1]
    # Running the tests from within the tests would never end.
    assert "pytest" in subprocess.check_output([*test, "--dry-run"], cwd=clone, text=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_from_another_folder(tmp_path, clone, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
    wanted = f"git+{clone.as_uri()}" if source == "git" else next((tmp_path / "dist").glob("*.whl"))
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    run(sys.executable, "-m", "pip", "--python", environment, "install", "--no-deps", wanted)
    # Borrows the dependencies, which the fresh clone's test installs for real.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    clone.rename(tmp_path / "out of reach")
    where = subprocess.check_output(
        [environment / "bin/python", "-c", "import studio; print(studio.__file__)"],
        cwd="/",
        env=os.environ | {"PYTHONPATH": ""},
        text=True,
    )
    assert where.startswith(str(packages))
    with Installation(
        tmp_path / "elsewhere", embedded=True, command=[environment / "bin/studio"], PYTHONPATH=""
    ).serving() as server:
        main_job(server)

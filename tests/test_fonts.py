"""Admins add fonts, assistants hear of them, and `svg-render` draws with them."""

import pytest

from studio.generations.models import Font
from tests.support.assistant import Assistant
from tests.support.svg_cases import font_file, lines


def set_in(assistant, family):
    return assistant.output(assistant.start("svg-render", lines(f'font-family="{family}">Hamburg')))


def prompt_help(assistant):
    return next(m for m in assistant.call("list_models")["models"] if m["id"] == "svg-render")[
        "prompt"
    ]


@pytest.fixture(autouse=True)
def without_fonts():
    Font.objects.all().delete()


@pytest.mark.parametrize("flavor", [None, "woff", "woff2"])
def test_a_brand_font_from_the_page(admin, assistant, flavor):
    assert "Brand Sans" not in prompt_help(assistant) and "monospace" in prompt_help(assistant)
    files = {"file": ("brand.bin", font_file(flavor=flavor))}
    page = admin.web.submit(admin.web.get("/admin/fonts/"), files=files)
    assert "Added Brand Sans Variable" in page.text and "Brand Sans" in prompt_help(assistant)
    assert (
        set_in(assistant, "brand sans")
        == set_in(assistant, "JetBrains Mono")
        != set_in(assistant, "Roboto")
    )

    admin.web.submit(admin.web.get(page.html.select_one("td a")["href"]))
    assert "Brand Sans" not in prompt_help(assistant)
    assert set_in(assistant, "Brand Sans") == set_in(assistant, "Roboto")


@pytest.mark.parametrize(
    "content", [b"junk", font_file()[:300], font_file(flavor="woff2")[:300]], ids=range(3)
)
def test_what_is_not_a_font_is_refused(admin, content):
    page = admin.web.submit(admin.web.get("/admin/fonts/"), files={"file": ("a.ttf", content)})
    assert "not a font we can read" in page.text and not Font.objects.exists()


def test_a_font_from_the_command_line(installation, tmp_path):
    (file := tmp_path / "brand.woff2").write_bytes(font_file(flavor="woff2"))
    added = installation.json("font", "add", str(file), str(file))
    assert (
        installation.json("font", "list")
        == added[:1]
        == [{"family": "Brand Sans", "styles": "Variable"}]
    )
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        assistant = Assistant(server.url, key)
        assert set_in(assistant, "Brand Sans") == set_in(assistant, "JetBrains Mono")
    assert "No font 'Other'" in installation.run("font", "remove", "Other").stderr
    installation.run("font", "remove", " brand sans")
    assert installation.json("font", "list") == []

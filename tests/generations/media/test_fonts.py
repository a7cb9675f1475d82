"""Admins add fonts, assistants hear of them, and `svg-render` draws with them."""

import pytest

from studio.generations.models import Font
from tests.support.svg_cases import font_file, set_in


def prompt_help(assistant):
    return next(m for m in assistant.call("list_models")["models"] if m["id"] == "svg-render")[
        "prompt"
    ]


@pytest.fixture(autouse=True)
def without_fonts(database):
    Font.objects.all().delete()


@pytest.mark.slow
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

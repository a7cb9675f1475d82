"""Fonts that are added from the command line."""

from tests.support.assistant import Assistant
from tests.support.svg_cases import font_file, set_in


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

"""Signed download and upload links."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from studio.accounts.permissions import COMMAND_LINE
from studio.builtin import signed_links
from studio.errors import Refusal
from studio.flows import keys, revocation
from tests.support.assistant import Assistant, http
from tests.support.pictures import opened, picture


def output_link(assistant):
    return assistant.wait(assistant.start())["outputUrl"]


def test_a_download_needs_no_header_and_can_be_resumed(assistant):
    link = output_link(assistant)
    whole = http.get(link)
    assert whole.headers["content-type"] == "image/png"
    assert "x-studio-file" not in whole.headers and "set-cookie" not in whole.headers
    part = http.get(link, headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, whole.content[10:20])
    assert http.head(link).headers["content-length"] == str(len(whole.content))


def test_a_link_lasts_fifteen_minutes(assistant):
    done = assistant.wait(assistant.start())
    opening = ("download_output", done["generationId"], done["outputUrl"].partition("=")[2])
    with time_machine.travel(timezone.now() + timedelta(minutes=14)):
        assert signed_links.holder(*opening).credential_id == assistant.credential.pk
    with (
        time_machine.travel(timezone.now() + timedelta(minutes=16)),
        pytest.raises(Refusal, match="expired"),
    ):
        signed_links.holder(*opening)


def test_a_signature_opens_nothing_else(assistant, outsider):
    mine, theirs = output_link(assistant), output_link(outsider.key())
    reserved = assistant.reserve()["uploadUrl"]
    path, _, signature = mine.partition("?")
    for link in (path, mine[:-1], f"{theirs.partition('?')[0]}?{signature}", mine + "%00"):
        assert http.get(link).status_code == 403
    assert http.get(reserved.replace("uploads", "outputs")).status_code == 403
    assert http.put(mine.replace("outputs", "uploads"), content=picture()).status_code == 403


def test_links_pass_the_access_decision_again(person, assistant):
    download, upload = output_link(assistant), assistant.reserve()["uploadUrl"]
    person.web.submit(assistant.page + "narrow/", scopes=["models"])
    assert "Needs the read scope" in http.get(download).json()["error"]
    assert http.put(upload, content=picture()).status_code == 403


@pytest.mark.parametrize("body", [picture, lambda: iter([picture()])], ids=["sized", "chunked"])
def test_an_upload_link_takes_one_image(assistant, body):
    reserved = assistant.reserve()
    link = reserved["uploadUrl"]
    assert "not an image" in http.put(link, content=b"junk").json()["error"]
    form_type = {"Content-Type": "application/x-www-form-urlencoded"}
    assert http.put(link, content=body(), headers=form_type).json()["status"] == "queued"
    assert "takes no input now" in http.put(link, content=picture()).json()["error"]
    assert opened(assistant.output(reserved["generationId"])).size == (8, 4)


def test_an_svg_output_is_never_a_page(person, assistant):
    generation_id = assistant.start("image-vectorize", "")
    assistant.upload(generation_id, picture())
    by_link = http.get(assistant.wait(generation_id)["outputUrl"])
    for reply in (by_link, person.web.http.get(f"/generations/{generation_id}/output/")):
        assert reply.headers["content-disposition"].startswith("attachment")
        assert reply.headers["x-content-type-options"] == "nosniff"
        policy = reply.headers["content-security-policy"]
        assert "sandbox" in policy and "allow-scripts" not in policy


def test_a_leak_report_ends_the_links_that_its_secret_obtained(site, assistant):
    def links_of(holder):
        return holder.wait(holder.start())["outputUrl"], holder.reserve()["uploadUrl"]

    leaked = links_of(assistant)
    successor = Assistant(site.url, keys.rotate(COMMAND_LINE, assistant.credential, 24).key)
    sound = links_of(successor)
    revocation.report_leaks(COMMAND_LINE, [assistant.secret])
    for (output, upload), expected in ((leaked, 403), (sound, 200)):
        assert http.get(output).status_code == expected
        assert http.put(upload, content=picture()).status_code == expected

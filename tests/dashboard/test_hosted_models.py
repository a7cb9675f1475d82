"""Adding and changing a hosted model: on its page and on the command line."""

import json

import pytest
from click.testing import CliRunner

from studio import cli
from studio.generations.models import MediaModel
from tests.support.engines import SECRET, status
from tests.support.hosted_engines import Fal, Replicate

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")

NEW = "/admin/models/new/fal/"


@pytest.fixture
def fal(site):
    with Fal() as running:
        running.typed = {
            "id": "painter",
            "url": running.url,
            "remote_model": running.name,
            "secret": SECRET,
        }
        yield running


def reading_inputs(admin, page, **typed):
    target, fields = admin.web.fill(page, sees_preview=False, **typed)
    return admin.web.post(target, fields, headers={"X-Preview": "1"})


def test_an_admin_chooses_what_people_may_set(fal, admin, assistant):
    assert admin.web.get(NEW).one("#id_url")["value"] == "https://queue.fal.run"
    page = reading_inputs(admin, NEW, **fal.typed)
    assert "follows the <b>prompt</b>" in page.text and SECRET not in page.response.text
    offered = [box["name"].removeprefix("offer_") for box in page.html.select("[name^=offer_]")]
    assert offered == ["guidance_scale", "negative_prompt", "enhance", "output_format"]
    chosen = {"offer_guidance_scale": "on", "offer_output_format": "on", "role_mask": ""}
    refused = admin.web.submit(page, **chosen, values_guidance_scale="<9..1>")
    assert "lower end first" in refused.error_beside("values_guidance_scale")
    saved = admin.web.submit(refused, values_guidance_scale="2, <1.0..5.0>")
    model = MediaModel.objects.get(pk="painter")
    assert model.options == {
        "guidance_scale": ["2", "<1.0..5.0>"],
        "output_format": ["png", "jpeg"],
    }
    assert "mask" not in model.bindings and len(fal.requests("openapi", "GET")) == 1
    assert "from 1.0 to 5.0" in assistant.error(
        "generate", modelId="painter", prompt="a", options={"guidance_scale": 6}
    )
    admin.web.submit(saved, offer_output_format="")
    model.refresh_from_db()
    assert list(model.options) == ["guidance_scale"] and "mask" not in model.bindings


def test_saving_reads_the_inputs_if_the_admin_did_not(fal, admin):
    admin.web.submit(NEW, **fal.typed)
    assert MediaModel.objects.get(pk="painter").bindings["mask"] == ["mask_url"]


def test_a_model_whose_inputs_cannot_be_read_still_works(fal, admin, assistant):
    fal.script("openapi", status(500))
    assert "could not be read" in admin.web.submit(NEW, **fal.typed).text
    assert assistant.output(assistant.start("painter", "a fox")) and fal.sent == {"prompt": "a fox"}


def test_reading_from_another_host_sends_it_no_stored_secret(admin):
    with Replicate() as ours, Replicate() as other:
        page = reading_inputs(admin, f"/admin/model/{ours.add_model()}/", url=other.url)
    assert (
        "did not accept the secret" in page.text and other.seen[0].headers["Authorization"] is None
    )


def test_the_command_line(fal, monkeypatch):
    monkeypatch.setenv("FAL_KEY", SECRET)
    command = (
        f"model add painter --engine fal --url {fal.url} --remote-model {fal.name} --output image "
        "--credits 2 --secret-env FAL_KEY --bind mask= --bind references=mask_url --json"
    )
    added = json.loads(
        CliRunner().invoke(cli.studio, command.split(), catch_exceptions=False).stdout
    )
    assert (added["problem"], added["bindings"]["references"]) == ("", ["mask_url"])
    assert (
        "mask" not in added["bindings"] and MediaModel.objects.get(pk="painter").concurrency == 100
    )


def test_a_mistyped_name_loses_no_roles(fal, admin):
    model = fal.add_model()
    before = MediaModel.objects.get(pk=model).bindings
    refused = admin.web.submit(f"/admin/model/{model}/", remote_model="acme/paintr")
    assert "could not be read" in refused.error_beside("remote_model")
    assert (
        CliRunner().invoke(cli.studio, ["model", "set", model, "--remote-model", "a/b"]).exit_code
    )
    assert MediaModel.objects.get(pk=model).bindings == before


def test_moving_a_model_changes_no_other_models_secret(fal):
    with Fal() as other:
        moved, stayed = fal.add_model(), other.add_model()
        command = ["model", "set", moved, "--url", other.url, "--secret-env", "ANOTHER_KEY"]
        assert CliRunner().invoke(cli.studio, command).exit_code == 0
    assert [MediaModel.objects.get(pk=each).secret_env for each in (moved, stayed)] == [
        "ANOTHER_KEY",
        "",
    ]

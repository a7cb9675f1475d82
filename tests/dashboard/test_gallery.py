"""Generations in the dashboard."""

from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from studio.accounts.models import Policy
from studio.generations import sweep
from studio.generations.models import Generation, GenerationFile
from tests.support.assistant import http
from tests.support.pictures import opened, picture


def test_trying_a_model_by_hand_charges_once(person, assistant):
    form = person.web.get("/generations/new/?model=image-resize")
    files = {"image": ("a.png", picture())}
    assert "from 1 to" in person.web.submit(form, files=files, option_width=0).error_beside(
        "option_width"
    )
    pages = {
        str(person.web.submit(form, files=files, option_width=16).response.url) for _ in range(2)
    }
    [generation] = Generation.objects.filter(owner=person.user)
    assert pages == {person.url + generation.get_absolute_url()}
    assistant.wait(str(generation.pk))
    download = person.web.http.get(generation.get_absolute_url() + "output/?download")
    assert (
        opened(download.content).size == (16, 8)
        and "attachment" in download.headers["content-disposition"]
    )
    assert assistant.credits() == (99, 0)


def test_nobody_generates_by_hand_above_their_ceiling(new_person):
    reader = new_person(ceiling=("read",))
    assert "not allowed" in reader.web.post("/generations/new/?model=qr-code", {"prompt": "x"}).text


def test_filters(person, assistant):
    other = person.key()
    done, reserved = assistant.start(wait=True), other.reserve()["generationId"]

    def shown(query):
        return [
            card["id"].removeprefix("generation-")
            for card in person.web.get(f"/generations/?{query}").html.select(".work")
        ]

    assert shown("") == [reserved, done]
    assert shown("status=completed") == shown("model=qr-code") == [done]
    assert shown(f"credential={other.credential.pk}") == [reserved]
    assert shown("credential=by-hand") == []


def test_deleting_removes_the_files_the_prompt_and_the_links(person, assistant):
    done = assistant.wait(assistant.start(prompt="private"))
    row = Generation.objects.filter(pk=done["generationId"])
    stored = row.get().files.values_list("name", "preview_name").get()
    person.web.submit(f"/generations/{done['generationId']}/delete/")
    assert not any(map(default_storage.exists, stored)) and row.get().prompt == ""
    assert http.get(done["outputUrl"]).status_code == 404
    assert assistant.call("list_generations")["generations"] == []
    person.assert_ledger_adds_up()


def test_retention_keeps_outputs_unless_told(assistant, admin, policy):
    generation_id = assistant.reserve()["generationId"]
    assistant.upload(generation_id, picture(), wait=True)
    rows = GenerationFile.objects.filter(generation=generation_id)
    stored = list(rows.values_list("name", flat=True))
    rows.update(kept_since=timezone.now() - timedelta(days=400))
    sweep.apply_retention()
    assert list(map(default_storage.exists, stored)) == [False, True]
    asked = admin.web.submit("/admin/settings/", keep_outputs_days=365)
    assert "This deletes 1 output older than 365 days" in asked.problems
    admin.web.accept(asked)
    sweep.apply_retention()
    assert not default_storage.exists(stored[1])
    assert "retention" in assistant.error("download_output", generationId=generation_id)


def test_lowering_the_retention_of_inputs_asks_first(assistant, admin, policy):
    generation_id = assistant.reserve()["generationId"]
    assistant.upload(generation_id, picture(), wait=True)
    GenerationFile.objects.filter(generation=generation_id).update(
        kept_since=timezone.now() - timedelta(days=3)
    )
    asked = admin.web.submit("/admin/settings/", keep_inputs_days=2)
    assert "1 input older than 2 days" in asked.problems
    accepted_something_else = admin.web.accept(asked, keep_inputs_days=1)
    assert "older than 1 day" in accepted_something_else.problems
    assert Policy.current().keep_inputs_days == 7


def test_a_cancel_says_what_became_of_the_credits(person, assistant):
    in_time, too_late = (assistant.reserve()["generationId"] for _ in range(2))
    dialogs = [person.web.get(f"/generations/{each}/cancel/") for each in (in_time, too_late)]
    assistant.upload(too_late, picture(), wait=True)
    refunded, spent = (person.web.submit(dialog) for dialog in dialogs)
    assert "Cancelled, with 1 credit refunded" in refunded.one(".notice.success").get_text()
    assert "it has finished, and cost 1 credit" in spent.one(".notice.warning").get_text()

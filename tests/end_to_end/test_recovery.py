"""Lost messages and killed workers."""

from tests.support import engines
from tests.support.assistant import Assistant
from tests.support.engines import ComfyUI, OpenAI
from tests.support.installation import until

# Slow enough to be caught running.
BLURRED = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="2500" height="2500"><filter id="f">'
    '<feTurbulence baseFrequency="0.1" numOctaves="6"/></filter>'
    '<rect width="2500" height="2500" filter="url(#f)"/></svg>'
)
LOSE_MESSAGES = """
from studio.generations.queue import app
print(app().control.purge())
"""


def test_a_lost_message_is_sent_again(installation):
    key = installation.key_for_new_person()["key"]
    with installation.serving("--no-worker") as server:
        assistant = Assistant(server.url, key)
        generation_id = assistant.start()
        assert installation.python(LOSE_MESSAGES).strip() == "1"
        with installation.working():
            assert assistant.wait(generation_id)["status"] == "completed"


def test_what_becomes_of_each_kind_of_job_when_its_worker_is_killed(installation):
    key = installation.key_for_new_person()["key"]
    with OpenAI() as paid, ComfyUI() as comfy:
        installation.add_model("paid", paid)
        installation.add_model("comfy", comfy)
        paid.finish.clear()
        comfy.finish.clear()
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            unknowable, resumable = assistant.start("paid"), assistant.start("comfy")
            until(lambda: paid.seen and comfy.queue)
            cancelled = assistant.start("comfy")
            until(lambda: len(comfy.queue) == 2)
            built_in = assistant.start("svg-render", BLURRED)
            until(lambda: assistant.state(built_in)["status"] == "processing")
            server.children("worker")[0].kill()
            assistant.call("cancel_generation", generationId=cancelled)

            assert "not sent again" in assistant.wait(unknowable)["error"]
            assert assistant.wait(built_in)["status"] == "completed"
            until(lambda: len(comfy.queue) == 1)
            comfy.finish.set()
            assert assistant.wait(resumable)["status"] == "completed"
            assert (len(paid.requests("/v1/")), len(comfy.requests("/prompt"))) == (1, 2)
            assert assistant.credits() == (89, 0)


def test_an_output_over_the_limit_fails_with_a_refund(installation):
    key = installation.key_for_new_person()["key"]
    with OpenAI() as engine:
        installation.add_model("voice", engine, output="audio")
        engine.script(
            "/v1/", *(engines.status(200, engines.MP3.ljust(2**20 + over)) for over in (1, 0))
        )
        with installation.serving(STUDIO_MAX_OUTPUT_MB="1") as server:
            assistant = Assistant(server.url, key)
            assert "over the limit of 1 MiB" in assistant.wait(assistant.start("voice"))["error"]
            assert len(assistant.output(assistant.start("voice"))) == 2**20
            assert assistant.credits() == (90, 0)

"""A fault of ours is not blamed on an engine."""

from tests.support.assistant import Assistant
from tests.support.engines import OpenAI


def test_a_fault_of_ours_is_not_blamed_on_the_engine(installation):
    key = installation.key_for_new_person()["key"]
    with OpenAI() as engine, installation.serving("--no-worker") as server:
        installation.add_model("paid", engine)
        assistant = Assistant(server.url, key)
        generation_id = assistant.start("paid")
        installation.python(
            "from studio.generations import job, runner\n"
            "job.Job.save = None\n"
            "runner.run_jobs('paid')"
        )
        assert "The server failed" in assistant.state(generation_id)["error"]

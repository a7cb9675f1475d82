"""A model whose engine is down is marked so everywhere, and comes back by itself."""

from datetime import timedelta
from unittest import mock

import pytest
from django.test import override_settings

from studio.generations import catalog, health
from studio.generations.models import EngineHealth
from tests.support.engines import ComfyUI, OpenAI, status
from tests.support.installation import until
from tests.support.notices import notices_of

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")


def listed(assistant, model_id):
    return next(m for m in assistant.call("list_models")["models"] if m["id"] == model_id)


def checked(model_id, times):
    for _ in range(times):
        health.check(catalog.find(model_id))
    return EngineHealth.objects.get(pk=model_id).down_since is not None


@pytest.mark.slow
@pytest.mark.parametrize("kind", [OpenAI, ComfyUI])
def test_it_goes_down_and_comes_back_with_nobody_ordering(admin, kind):
    key = admin.key()

    def metric():
        with override_settings(METRICS_TOKEN="t"):
            text = admin.web.get("/metrics", headers={"Authorization": "Bearer t"}).response.text
        return text.partition(f'studio_engine_up{{model="{model}"}} ')[2][:1]

    with (
        kind() as engine,
        override_settings(ENGINE_CHECK_SECONDS=1),
        mock.patch.object(health, "SECONDS_WHILE_DOWN", 1),
    ):
        model = engine.add_model()
        assert listed(key, model)["available"] and metric() == "1"
        with mock.patch.object(engine, "respond", lambda _, reply: reply.cut()):
            until(lambda: not listed(key, model)["available"])
            assert "engine is down" in listed(key, model)["unavailableBecause"] and metric() == "0"
            assert (
                "is down"
                in admin.web.get("/admin/").one(f'.error:has([href$="/{model}/"])').get_text()
            )
        until(lambda: listed(key, model)["available"])
        assert metric() == "1" and key.output(key.start(model))
    told = [n.kind for n in notices_of(admin, "engine") if n.facts["model"] == model]
    assert told == ["engine.down", "engine.up"]


def test_one_failed_check_is_a_blip(site):
    with OpenAI() as engine:
        model = engine.add_model()
        engine.script("/models", status(503, {}))
        assert not checked(model, 1) and not checked(model, 1)
        engine.script("/models", *[status(503, {})] * 9)
        assert checked(model, 2)


def test_a_key_that_may_not_list_models_is_down_only_while_jobs_fail(assistant):
    with OpenAI() as engine:
        model = engine.add_model()
        engine.script("/models", *[status(403, {})] * 99)
        assert not checked(model, 3)
        engine.script("/images", status(401, {}))
        assistant.start(model, wait=True)
        assert checked(model, 2)
        with mock.patch.object(health, "FAILING_FOR", timedelta(0)):
            assert not checked(model, 1)
        assert checked(model, 2)
        assert assistant.output(assistant.start(model)) and not checked(model, 1)


def test_without_regular_checks_a_failed_job_starts_one(assistant):
    with OpenAI() as engine:
        model = engine.add_model()
        health.check_due()
        assert engine.seen == []
        engine.script("/v1/", *[status(502, {})] * 99)
        assistant.start(model, wait=True)
        until(lambda: not listed(assistant, model)["available"])

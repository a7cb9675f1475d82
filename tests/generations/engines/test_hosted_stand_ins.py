"""Each maker's own client works against our stand-in for its service."""

import io

import fal_client
import pytest
import replicate
from replicate.exceptions import ModelError, ReplicateError

from tests.support.assistant import http
from tests.support.engines import SECRET, variations
from tests.support.hosted_engines import Fal, Replicate
from tests.support.pictures import picture


@pytest.fixture
def fal(monkeypatch):
    with Fal() as service:
        monkeypatch.setattr(fal_client.client, "QUEUE_URL_FORMAT", f"{service.url}/")
        yield service, fal_client.SyncClient(key=SECRET)


@pytest.fixture
def predictions():
    with Replicate() as service:
        yield service, replicate.Client(SECRET, base_url=service.url)


def test_fals_client_follows_a_job_to_its_result(fal):
    service, client = fal
    service.finish.clear()
    job = client.submit(service.name, {"prompt": "a fox", "num_images": 2})
    assert isinstance(job.status(), fal_client.Queued)
    service.begun = True
    # By the path that the client builds itself, as our health check does.
    assert isinstance(client.status(service.name, job.request_id), fal_client.InProgress)
    service.finish.set()
    assert len(job.get()["images"]) == 2


def test_fals_client_cancels_and_hears_of_failures(fal):
    service, client = fal
    service.finish.clear()
    job = client.submit(service.name, {"prompt": "a fox"})
    job.cancel()
    assert service.jobs[job.request_id].cancelled
    service.failure = "No foxes"
    service.finish.set()
    with pytest.raises(fal_client.FalClientHTTPError, match="No foxes"):
        client.subscribe(service.name, {"prompt": "a fox"})
    with pytest.raises(fal_client.FalClientHTTPError, match="Unauthenticated"):
        fal_client.SyncClient(key="another").submit(service.name, {})


def test_replicates_client_reads_the_schema_uploads_and_runs(predictions):
    service, client = predictions
    version = client.models.get(service.name).latest_version
    assert "prompt" in version.openapi_schema["components"]["schemas"]["Input"]["properties"]
    assert client.accounts.current().username == "acme"
    given = {"prompt": "a fox", "num_outputs": 2, "image": io.BytesIO(picture())}
    assert [http.get(url).content for url in client.run(service.name, given)] == variations(2)
    assert service.uploads == [picture()] and service.sent["image"].endswith("/v1/files/1")
    assert client.predictions.create(version=version.id, input={}).status == "succeeded"


def test_replicates_client_cancels_and_hears_of_failures(predictions):
    service, client = predictions
    service.finish.clear()
    service.begun = True
    job = client.predictions.create(model=service.name, input={"prompt": "a fox"})
    assert job.progress.percentage == 0.4
    job.cancel()
    assert job.status == "canceled"
    service.failure = "No foxes"
    service.finish.set()
    with pytest.raises(ModelError, match="No foxes"):
        client.run(service.name, {"prompt": "a fox"})
    with pytest.raises(ReplicateError, match="Unauthenticated"):
        replicate.Client("another", base_url=service.url).accounts.current()

"""Runs an admin's workflow on a ComfyUI server."""

import logging
import mimetypes
import time
from contextlib import closing
from functools import partial
from typing import Any

import httpx2

from studio.generations.engines import (
    Job,
    MediaModel,
    Option,
    Refusal,
    Spec,
    choices,
    failures,
    remote,
    websocket,
    workflow_roles,
    workflows,
)
from studio.generations.engines.failures import EngineFailure
from studio.generations.engines.workflow_graph import input_name
from studio.generations.engines.workflow_progress import Progress
from studio.generations.specs import MOST_OUTPUTS

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_STOPPING_SECONDS = 15
_SEED = Option(
    "seed",
    "Repeats an earlier result. Random by default.",
    "integer",
    0,
    workflows.LARGEST_SEED,
    random=True,
)


class ComfyUI(remote.RemoteEngine):
    label = "ComfyUI"
    settings = ("url", "secret", "auth", "workflow", "sizes", "prompt_limit", "options")
    hints = {
        "url": "Like http://gpu.internal:8188.",
        "sizes": "The default first, like 1024x1024, 16:9=1344x768. Blank offers the usual "
        "shapes, with the workflow's own size as the default.",
        "options": "One node's input a line, with the default first: 3.steps = 20, 30. "
        + choices.OPEN_OPTIONS_HINT,
    }
    outputs = ("image", "audio", "video")
    stoppable = True

    def probe_path(self, model: MediaModel) -> str:
        return "queue"

    def spec(self, model: MediaModel) -> Spec:
        roles = model.bindings
        options = tuple(
            choices.offered(input_name(binding), values)
            for binding, values in model.options.items()
        )
        return Spec(
            f"{'image' if 'image' in roles else 'text'}-to-{model.output}",
            "What to generate." if "prompt" in roles else "",
            model.prompt_limit or 10_000,
            inputs=workflows.inputs(model),
            most_outputs=MOST_OUTPUTS if workflows.batch_inputs(model) else 1,
            aspect_ratios=tuple(choices.sizes_by_name(workflows.sizes(model))),
            options=((_SEED,) if "seed" in roles else ()) + options,
        )

    def check_settings(self, model: MediaModel) -> None:
        if not model.workflow:
            raise Refusal("A ComfyUI model needs a workflow file.", field="workflow")
        workflow_roles.check(workflows.of(model), model.bindings)
        if model.sizes and not workflows.sizes(model):
            raise Refusal(
                "These sizes would be ignored, since the width and height go to no input.",
                field="sizes",
            )
        for binding, values in model.options.items():
            _check_option(model, binding, values)
        names = [option.name for option in self.spec(model).options]
        if len(set(names)) < len(names):
            raise Refusal("Two options would have the same name.", field="options")

    def run(self, job: Job) -> None:
        with (
            remote.plain_errors(),
            remote.client(job.model, min(30, job.seconds_left)) as http,
            closing(_progress_feed(job)) as feed,
        ):
            feed.connect()
            progress = Progress(workflows.of(job.model))
            if not job.remote_id:
                _submit(job, http)
            while job.remote_id in _queued_ids(remote.fetch(job, http, "queue", remote.json_of)):
                _listen(job, feed, progress)
            history = remote.fetch(job, http, f"history/{job.remote_id}", remote.json_of)
            if job.remote_id not in history:
                raise Refusal("The engine lost the job, perhaps in a restart. Try again.")
            with remote.reading_reply():
                files = _output_files(job, history[job.remote_id])
            job.deliver_each(files, partial(_save_output, job, http))

    def stop(self, model: MediaModel, remote_id: str) -> None:
        with remote.plain_errors(), remote.client(model, 5) as http:
            http.post("queue", json={"delete": [remote_id]})
            # Check what is running first: an old server ignores the id, and interrupts any job.
            with remote.reading_reply():
                running = {entry[1] for entry in http.get("queue").json()["queue_running"]}
            if remote_id in running:
                http.post("interrupt", json={"prompt_id": remote_id})

    def clean_up(self, model: MediaModel, generation_id: str, remote_id: str) -> None:
        """Empties the job's files on the server, and deletes its history entry.

        ComfyUI cannot delete a file, so each is overwritten with an empty upload.
        """
        with remote.plain_errors(), remote.reading_reply(), remote.client(model, 5) as http:
            for place in workflows.places(model):
                _empty(http, place.folder, "", _input_name(generation_id, place))
            if not remote_id:
                return
            # An interrupted job enters the history only once its current step is over.
            until = time.monotonic() + _STOPPING_SECONDS
            while remote_id in _queued_ids(http.get("queue").json()) and time.monotonic() < until:
                time.sleep(_POLL_SECONDS)
            if record := http.get(f"history/{remote_id}").json().get(remote_id):
                for folder, subfolder, name in _written_files(record):
                    # Any other file may be the admin's, or a cached one that another job needs.
                    if generation_id in f"{subfolder}/{name}":
                        _empty(http, folder, subfolder, name)
                http.post("history", json={"delete": [remote_id]})


def _check_option(model: MediaModel, binding: str, values: list[str]) -> None:
    sample = workflows.of(model).value(binding)
    if not isinstance(sample, str | int | float):
        raise Refusal(
            f"The workflow has no input {binding}. Name one like 3.steps.", field="options"
        )
    for role, inputs in model.bindings.items():
        if binding in inputs:
            raise Refusal(
                f"{binding} takes the {role}, so it cannot also be an option.", field="options"
            )
    if isinstance(sample, str):
        return
    is_switch, option = isinstance(sample, bool), choices.offered(binding, values)
    examples = {"string": "<text>", "boolean": "true", "integer": "1", "number": "1"}
    for value in option.choices or [examples[option.type]]:
        sent = choices.typed(value)
        if isinstance(sent, str) or isinstance(sent, bool) != is_switch:
            takes = "true or false" if is_switch else "a number"
            raise Refusal(
                f"{binding} takes {takes}, not {value if option.choices else values[-1]}.",
                field="options",
            )


def _input_name(generation_id: str, place: workflows.Place) -> str:
    """Returns an input's file name on the server.

    Its extension is fixed, so that `clean_up` can derive it. ComfyUI goes by the content.
    """
    which = "" if place.role == "image" else f"-{place.role}-{place.number}"
    return f"studio-{generation_id}{which}.{'wav' if place.role == 'audio' else 'png'}"


def _empty(http: httpx2.Client, folder: str, subfolder: str, name: str) -> None:
    place = {"type": folder, "subfolder": subfolder, "overwrite": "true"}
    response = http.post("upload/image", data=place, files={"image": (name, b"")})
    if not response.is_success:
        log.warning("ComfyUI answered HTTP %s, so %s stays on its disk", response.status_code, name)


def _listed_outputs(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the output entries of all nodes in a history record, except plain texts."""
    return [
        entry | {"animated": node.get("animated") in ([True], True), "node": node_id}
        for node_id, node in record["outputs"].items()
        for entries in node.values()
        if isinstance(entries, list)
        for entry in entries
        if isinstance(entry, dict)
    ]


def _written_files(record: dict[str, Any]) -> set[tuple[str, str, str]]:
    """Returns the folder, subfolder and name of each file that a job is known to have written."""
    return {
        (entry.get("type", "output"), entry.get("subfolder", ""), name)
        for entry in _listed_outputs(record)
        if (listed := entry.get("filename"))
        # VideoHelperSuite also leaves the video without its sound, and the first frame.
        for name in (listed, listed.replace("-audio.", "."), entry.get("workflow"))
        if isinstance(name, str)
    }


def _queued_ids(queue: dict[str, Any]) -> set[str]:
    with remote.reading_reply():
        return {entry[1] for entry in queue["queue_running"] + queue["queue_pending"]}


def _upload_input(job: Job, http: httpx2.Client, place: workflows.Place) -> str:
    given = job.inputs.get(place.role, [])
    if len(given) <= place.number:
        raise Refusal("The model has gained an input since this was ordered. Order it again.")
    # ComfyUI's loaders read a mask from its transparency or from a colour, and this suits both.
    path = (place.role == "mask" and job.mask(transparent=True)) or given[place.number]
    with path.open("rb") as file:
        stored = remote.fetch(
            job,
            http,
            "upload/image",
            remote.json_of,
            "POST",
            # Overwriting keeps the name, so `clean_up` can find the file after a second try.
            data={"type": place.folder, "overwrite": "true"},
            files={"image": (_input_name(job.id, place), file)},
        )
    with remote.reading_reply():
        name = "/".join(filter(None, (stored.get("subfolder"), stored["name"])))
    return f"{name} [temp]" if place.folder == "temp" else name


def _save_output(job: Job, http: httpx2.Client, file: dict[str, str]) -> None:
    with remote.plain_errors():
        remote.fetch(job, http, "view", remote.save_body, params=file)
    # ComfyUI writes the workflow, with any API keys in it, into its outputs' tags.
    job.isolated(
        "studio.generations.media.tags:remove", path=job.output.name, telltale="class_type"
    )


def _submit(job: Job, http: httpx2.Client) -> None:
    uploaded = {place: _upload_input(job, http, place) for place in workflows.places(job.model)}
    graph = workflows.filled_in(job, uploaded)
    # We choose the id, so a worker killed during the request can still find the job.
    body = {"prompt": graph, "prompt_id": job.id, "client_id": job.id}
    with remote.submit(job, http, "prompt", job.id, json=body) as response:
        accepted = remote.json_of(job, response)
    with remote.reading_reply():
        prompt_id = str(accepted["prompt_id"])[:200]
    if prompt_id != job.id:
        job.submitting(prompt_id)
    # With node errors it runs the rest of the graph and reports success.
    if accepted.get("node_errors"):
        with remote.reading_reply():
            raise failures.of_nodes(job.model, accepted["node_errors"])


def _output_files(job: Job, record: dict[str, Any]) -> list[dict[str, str]]:
    if record["status"]["status_str"] != "success":
        kind, details = record["status"]["messages"][-1]
        if kind == "execution_interrupted":
            raise Refusal("Someone interrupted the job on the engine.")
        said = details.get("exception_message", "")
        words = failures.scrubbed(job.model, said)
        node = f"{details.get('node_type', 'Node')} #{details.get('node_id', '?')}"
        cause = f"{node}: {details.get('exception_type', 'Error')}: {said}"
        raise EngineFailure("The workflow failed" + (f": {words}" if words else "."), cause)
    files = [
        entry for entry in _listed_outputs(record) if _media_of(job, entry) == job.model.output
    ]
    if not files:
        raise Refusal(f"The workflow saved no {job.model.output}. An admin should check the model.")
    # A preview node lists a temporary file, perhaps of an earlier step.
    best = min(files, key=lambda entry: entry["type"] != "output")
    batch = (entry for entry in files if entry["node"] == best["node"])
    return [
        {name: entry.get(name, "") for name in ("filename", "subfolder", "type")} for entry in batch
    ]


def _media_of(job: Job, entry: dict[str, Any]) -> str:
    filename = entry.get("filename", "")
    # Only its node tells an animated PNG from a still that was saved beside a video.
    animated_png = filename.endswith(".png") and entry["animated"]
    if animated_png or filename.endswith((".webp", ".gif", ".apng")):
        return "video" if job.model.output == "video" else "image"
    if filename.endswith(".flac"):
        return "audio"
    return (mimetypes.guess_type(filename)[0] or "").partition("/")[0]


def _progress_feed(job: Job) -> websocket.Feed:
    base = httpx2.URL(job.model.url)
    address = base.copy_with(path=f"{base.path.rstrip('/')}/ws").copy_add_param("clientId", job.id)
    return websocket.Feed(address, remote.auth_headers(job.model))


def _listen(job: Job, feed: websocket.Feed, progress: Progress) -> None:
    """Waits until the next poll, and updates the job's progress from the WebSocket meanwhile."""
    until = time.monotonic() + _POLL_SECONDS
    for text in feed.messages(until):
        job.progress = max(job.progress, progress.percent(text))
    job.sleep(max(0, until - time.monotonic()))

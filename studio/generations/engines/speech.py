"""Speech with Piper, on this machine."""

import re
from importlib.util import find_spec
from pathlib import Path

import httpx2
from django.conf import settings

from studio.core.outbound import http_client
from studio.generations.engines import Engine, Job, MediaModel, Option, Order, Refusal, Spec
from studio.generations.media.speech import scripts

_VOICES = "https://huggingface.co/rhasspy/piper-voices/resolve/main"
_VOICE_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(x_low|low|medium|high)")
_DOWNLOAD_SHARE = 60


def _voice_files(model: MediaModel) -> list[Path]:
    return [settings.VOICES_DIR / f"{model.remote_model}{end}" for end in (".onnx.json", ".onnx")]


def _locale(model: MediaModel) -> str:
    """Returns the voice's language and region, like en_US."""
    return model.remote_model.partition("-")[0]


class Speech(Engine):
    label = "Piper speech"
    settings = ("remote_model",)
    hints = {"remote_model": "A Piper voice, like en_US-ljspeech-medium."}
    outputs = ("audio",)

    def spec(self, model: MediaModel) -> Spec:
        prompt = f"The text to speak, in the voice's language ({_locale(model)}). Markdown is fine."
        kind = Option(
            "format", "By default wav. An mp3 is a fifth of the size.", choices=("wav", "mp3")
        )
        return Spec("text-to-audio", prompt, 10_000, options=(kind,))

    def check_settings(self, model: MediaModel) -> None:
        if not _VOICE_NAME.fullmatch(model.remote_model):
            raise Refusal("Name a Piper voice, like en_US-ljspeech-medium.", field="remote_model")

    def check_order(self, model: MediaModel, order: Order) -> None:
        scripts.require_readable(order.prompt, _locale(model))

    def problem(self, model: MediaModel) -> str:
        return "" if find_spec("piper") else "Piper is not installed. Install the speech extra."

    def probe(self, model: MediaModel) -> str:
        present = all(file.exists() for file in _voice_files(model))
        return "ready" if present else "its voice will be downloaded on first use"

    def run(self, job: Job) -> None:
        files = _voice_files(job.model)
        for missing in (file for file in files if not file.exists()):
            _download(job, missing)
        job.isolated(
            "studio.generations.media.voice:speak",
            text=job.order.prompt,
            locale=_locale(job.model),
            voice_file=str(files[-1]),
            target=job.output.name,
            start_percent=job.progress,
        )
        if job.order.options.get("format") == "mp3":
            wav = job.output.rename(job.folder / "speech.wav")
            job.isolated(
                "studio.generations.media.audio:as_mp3", source=wav.name, target=job.output.name
            )


def _download(job: Job, target: Path) -> None:
    folders = _VOICE_NAME.sub(r"\2/\1/\3/\4", job.model.remote_model)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Download under a temporary name, since two jobs may fetch the file at once.
    partial = target.with_name(f"{job.id}.part")
    url = f"{_VOICES}/{folders}/{target.name}"
    try:
        with (
            http_client(url, follow_redirects=True, timeout=60) as http,
            http.stream("GET", url) as response,
        ):
            response.raise_for_status()
            size = int(response.headers.get("content-length", 0))
            with partial.open("wb") as file:
                for chunk in response.iter_bytes():
                    job.check()
                    file.write(chunk)
                    if size and target.suffix == ".onnx":
                        job.progress = _DOWNLOAD_SHARE * response.num_bytes_downloaded // size
        partial.replace(target)
    except httpx2.HTTPError as error:
        raise Refusal(
            f"The voice {job.model.remote_model} could not be downloaded. "
            "An admin can put its two files in STUDIO_VOICES_DIR."
        ) from error
    finally:
        partial.unlink(missing_ok=True)

"""Stand-ins for an OpenAI-compatible server and for ComfyUI, each with its kind's quirks."""

import base64
import hashlib
import io
import json
import math
import re
import shutil
import struct
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from fractions import Fraction

import av
import psutil
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tests.support.assistant import http
from tests.support.installation import until
from tests.support.loopback import StandIn
from tests.support.pictures import picture

SECRET = "sk-the-engines-own-secret"
PREVIEW_FRAME = b"\x82\x02\x00\x01"
# A tag, and ten frames of silence.
MP3 = b"ID3\x04\0\0\0\0\0\0" + (b"\xff\xfb\x90\x00" + bytes(413)) * 10

WORKFLOW = {
    "3": {
        "class_type": "KSampler",
        "inputs": {
            "seed": 1,
            "steps": 20,
            "positive": ["7", 0],
            "negative": ["6", 0],
            "latent_image": ["5", 0],
        },
    },
    "5": {"class_type": "EmptyLatentImage", "inputs": {"width": 512, "height": 512}},
    "6": {"class_type": "CLIPTextEncode", "inputs": {"text": "blurry"}},
    "7": {"class_type": "CLIPTextEncode", "inputs": {"text": "a bottle"}},
    "8": {
        "class_type": "PaidUpscaler",
        "inputs": {"api_key": "key-inside-the-workflow", "samples": ["3", 0]},
    },
    "9": {"class_type": "SaveImage", "inputs": {"filename_prefix": "ComfyUI", "images": ["8", 0]}},
}


def editing_workflow(loader="LoadImage"):
    """`WORKFLOW`, starting from an input image."""
    return WORKFLOW | {
        "5": {"class_type": "VAEEncode", "inputs": {"pixels": ["10", 0]}},
        "10": {"class_type": loader, "inputs": {"image": "a.png"}},
    }


def variations(count):
    """Each is a pixel wider than the one before."""
    return [picture(size=(64 + number, 32)) for number in range(count)]


def gradients(mode, count):
    ramp = Image.linear_gradient("L")
    return [
        Image.merge(mode, [ramp.rotate(40 * n + 90 * b).resize((64, 32)) for b in range(len(mode))])
        for n in range(count)
    ]


def recording(text, container, audio=None, video=None, pixels="yuv420p", extra=None, **options):
    """About a second long. `extra` may add to the container, and returns packets for it."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", container, container_options=options) as file:
        file.metadata.update(prompt=text, comment=text)
        if video:
            pictures = file.add_stream(video, 12, width=64, height=64, pix_fmt=pixels)
        if audio:
            sound = file.add_stream(audio, 48000, {"strict": "experimental"}, layout="stereo")
        for stream in file.streams:
            stream.metadata.update(title=text, handler_name=text)
        packets = extra(file, text) if extra else []
        if video:
            for number, gradient in enumerate(gradients("RGBA", 12)):
                frame = av.VideoFrame(64, 32, "rgba")
                frame.planes[0].update(gradient.tobytes())
                frame.pts, frame.time_base = number, Fraction(1, 12)
                packets += pictures.encode(frame)
            packets += pictures.encode(None)
        if audio:
            tone = [int(9000 * math.sin(n / 40)) for n in range(2 * 47_123)]
            frame = av.AudioFrame("s16", "stereo", len(tone) // 2)
            frame.planes[0].update(struct.pack(f"{len(tone)}h", *tone))
            frame.sample_rate, frame.pts = 48000, 0
            packets += sound.encode(frame) + sound.encode(None)
        file.mux(packets)
    return buffer.getvalue()


def write_long_video(file, megabytes):
    """H.264 whose every frame is padded with a mebibyte of the codec's own filler."""
    filler = (2**20).to_bytes(4) + b"\x0c" + b"\xff" * (2**20 - 2) + b"\x80"
    short = io.BytesIO(recording("", "mp4", video="libx264"))
    with av.open(short) as old, av.open(file, "w", "mp4") as new:
        stream = new.add_stream_from_template(old.streams[0])
        frame = bytes(next(old.demux())) + filler
        for number in range(megabytes):
            packet = av.Packet(frame)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 12), True
            packet.pts = packet.dts = number
            new.mux(packet)


def status(code, body=b"", **headers):
    return lambda seen, reply: reply.send(
        body, code, {k.replace("_", "-"): v for k, v in headers.items()}
    )


def cut(seen, reply):
    reply.cut()


def cut_halfway(seen, reply):
    reply.begin(200, 1000)
    reply.wfile.write(picture()[:40])
    reply.cut()


def silence(seen, reply):
    reply.server.stand_in.closing.wait(120)


def accept_websocket(seen, reply):
    """The connection is cut once the answer that calls this has returned."""
    key = seen.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
    reply.begin(101, 0, upgrade)
    reply.cut()


def progress_frame(node, value, steps):
    message = {"type": "progress", "data": {"node": node, "value": value, "max": steps}}
    text = json.dumps(message).encode()
    return bytes([0x81, len(text)]) + text


class Engine(StandIn):
    def __init__(self):
        super().__init__()
        # Clear it to keep jobs running.
        self.finish = threading.Event()
        self.finish.set()

    def __exit__(self, *failure):
        self.finish.set()
        super().__exit__(*failure)

    def add_model(self, secret=SECRET, **settings):
        # Imported late, since a benchmark runs the stand-ins without Django.
        from studio.accounts.permissions import COMMAND_LINE
        from studio.generations import catalog, hosted_setup
        from studio.generations.engines import workflow_roles, workflows

        columns = {"id": f"m{uuid.uuid4().hex[:8]}", "credits": 3, **self.defaults(), **settings}
        model = catalog.new_model(columns.pop("engine"), **columns)
        hosted_setup.read_schema(COMMAND_LINE, model, secret)
        if model.workflow:
            model.bindings = workflow_roles.guess(workflows.of(model))
        catalog.save(COMMAND_LINE, model, secret)
        return model.pk


class OpenAI(Engine):
    start_path = "/v1/"
    # However many are asked for.
    most_delivered = 10

    def defaults(self):
        where = {"engine": "openai", "url": f"{self.url}/v1", "remote_model": "remote-name"}
        return where | {"accepts_input": True}

    def answer(self, seen, reply):
        if seen.method == "GET":
            return reply.send(picture())
        self.finish.wait(300)
        if seen.path == "/v1/audio/speech":
            return reply.send(MP3)
        if b"response_format" in seen.body:
            return reply.send({"error": {"message": "Unknown parameter: response_format"}}, 400)
        asked = int((seen.parts if "edits" in seen.path else seen.json).get("n", 1))
        data = [{"b64_json": base64.b64encode(each).decode()} for each in variations(asked)]
        return reply.send({"created": 1, "data": data[: self.most_delivered]})


class ComfyUI(Engine):
    """Runs one graph at a time, does not deduplicate, and keeps every file on its `disk`."""

    start_path = "/prompt"

    def __init__(self):
        super().__init__()
        self.queue, self.history, self.disk, self.interrupted = [], {}, {}, []
        self.extension, self.node_errors, self.failure, self.keeps_our_id = "png", {}, None, True
        # How many requests an interrupted job goes on running for.
        self.slow_to_stop, self._stopping = 0, 0
        # The node that is running, its step, and how many it has.
        self.progress = ("3", 8, 20)
        # How many files its saver writes.
        self.batch = 1
        # More than one makes its PNG an animation.
        self.frames = 1

    def defaults(self):
        return {"engine": "comfyui", "url": self.url, "workflow": WORKFLOW}

    def answer(self, seen, reply):
        self._work()
        name = seen.path.split("/")[1]
        getattr(self, f"_{seen.method.lower()}_{name}", status(405))(seen, reply)

    def _work(self):
        if self._stopping:
            self._stopping -= 1
            if not self._stopping:
                self.interrupt()
        while self.queue and self.finish.is_set():
            _, prompt_id, graph, _ = self.queue[0]
            if self.failure or not self._finds_images(graph):
                self._end(
                    prompt_id,
                    "error",
                    ["execution_error", {"exception_message": self.failure or ""}],
                )
                continue
            subfolder, _, prefix = graph["9"]["inputs"]["filename_prefix"].rpartition("/")
            name, more = f"{prefix}_00001_.{self.extension}", {}
            written = [name]
            if self.extension == "mp4":
                # As VideoHelperSuite does it.
                name, more = f"{prefix}_00001-audio.mp4", {"workflow": f"{prefix}_00001.png"}
                written = [name, f"{prefix}_00001.mp4", more["workflow"]]
            content = self._content(json.dumps(graph))
            self.disk |= {("output", subfolder, each): content for each in written}
            self.disk.setdefault(("temp", "", "preview.png"), b"cached for every job")
            preview = {"images": [{"filename": "preview.png", "subfolder": "", "type": "temp"}]}
            saved = {
                "images": [{"filename": name, "subfolder": subfolder, "type": "output", **more}],
                "animated": [self.frames > 1],
            }
            for number, content in enumerate(variations(self.batch)[1:], 2):
                self.disk["output", subfolder, name := f"{prefix}_{number:05}_.png"] = content
                saved["images"].append({"filename": name, "subfolder": subfolder, "type": "output"})
            self._end(
                prompt_id,
                "success",
                ["execution_success", {}],
                {"1": preview, "2": {"text": ["x"]}, "9": saved},
            )

    def _finds_images(self, graph):
        images = [node["inputs"].get("image") for node in graph.values()]
        names = [name for name in images if isinstance(name, str)]
        return all(
            self.disk.get(
                ("temp" if name.endswith(" [temp]") else "input", "", name.removesuffix(" [temp]"))
            )
            for name in names
        )

    def _content(self, graph):
        if self.extension != "png":
            codecs = {"opus": ("ogg", "libopus"), "mp4": ("mp4", "aac", "libx264")}
            return recording(json.dumps(graph), *codecs[self.extension])
        text = PngInfo()
        text.add_text("prompt", graph)
        if self.frames == 1:
            return picture(pnginfo=text)
        first, *rest = gradients("RGB", self.frames)
        first.save(file := io.BytesIO(), "PNG", save_all=True, append_images=rest, pnginfo=text)
        return file.getvalue()

    def _end(self, prompt_id, outcome, message, outputs=None):
        messages = [["execution_start", {}], message]
        self.history[prompt_id] = {
            "outputs": outputs or {},
            "status": {"status_str": outcome, "messages": messages},
        }
        self.queue = [entry for entry in self.queue if entry[1] != prompt_id]

    def _post_upload(self, seen, reply):
        parts, name = seen.parts, re.search(rb'filename="(.*?)"', seen.body)[1].decode()
        folder, subfolder = (
            parts.get("type", b"input").decode(),
            parts.get("subfolder", b"").decode(),
        )
        if (folder, subfolder, name) in self.disk and parts.get("overwrite") != b"true":
            name = name.replace(".", " (1).")
        self.disk[folder, subfolder, name] = parts["image"]
        reply.send({"name": name, "subfolder": subfolder, "type": folder})

    def _post_history(self, seen, reply):
        for prompt_id in seen.json["delete"]:
            self.history.pop(prompt_id, None)
        reply.send(b"")

    def _post_prompt(self, seen, reply):
        prompt_id = seen.json["prompt_id"] if self.keeps_our_id else str(uuid.uuid4())
        self.queue.append(
            [len(self.seen), prompt_id, seen.json["prompt"], {"is_changed": float("nan")}]
        )
        reply.send({"prompt_id": prompt_id, "number": 1, "node_errors": self.node_errors})

    def _get_queue(self, seen, reply):
        reply.send({"queue_running": self.queue[:1], "queue_pending": self.queue[1:]})

    def _post_queue(self, seen, reply):
        self.queue[1:] = [entry for entry in self.queue[1:] if entry[1] not in seen.json["delete"]]
        reply.send(b"")

    def _post_interrupt(self, seen, reply):
        if self.queue and seen.json.get("prompt_id") in (None, self.queue[0][1]):
            self._stopping = self.slow_to_stop
            if not self._stopping:
                self.interrupt()
        reply.send(b"")

    def interrupt(self):
        self.interrupted.append(self.queue[0][1])
        self._end(self.queue[0][1], "error", ["execution_interrupted", {}])

    def _get_history(self, seen, reply):
        prompt_id = seen.path.rpartition("/")[2]
        reply.send({prompt_id: self.history[prompt_id]} if prompt_id in self.history else {})

    def _get_view(self, seen, reply):
        file = tuple(seen.query.get(part, "") for part in ("type", "subfolder", "filename"))
        reply.send(self.disk[file]) if file in self.disk else reply.send(b"", 404)

    def _get_ws(self, seen, reply):
        accept_websocket(seen, reply)
        while not self.finish.is_set():
            reply.wfile.write(PREVIEW_FRAME + progress_frame(*self.progress))
            time.sleep(0.1)

    def memory_rise_for_a_video(self, server, assistant, model, megabytes):
        """Generates and downloads one. Returns its id, and the most that any process grew."""

        def send(seen, reply):
            with tempfile.TemporaryFile() as video:
                write_long_video(video, megabytes)
                reply.begin(200, video.seek(0, io.SEEK_END))
                video.seek(0)
                shutil.copyfileobj(video, reply.wfile)

        self.script("/view", send)
        before = {
            p: p.memory_info().rss for role in ("web", "worker") for p in server.children(role)
        }
        rises, [fork_server] = [], server.children("studio.generations.media.fork_server")

        def measure():
            rises.extend(process.memory_info().rss - start for process, start in before.items())
            # A sandbox starts from nothing, so all of its memory counts.
            for sandbox in fork_server.children():
                with suppress(psutil.Error):
                    rises.append(sandbox.memory_info().rss)

        generation_id = assistant.start(model)
        link = until(lambda: measure() or assistant.state(generation_id).get("outputUrl"), 120)
        with http.stream("GET", link) as download:
            size = sum(measure() or len(chunk) for chunk in download.iter_bytes(2**22))
        assert size >> 20 == megabytes
        return generation_id, max(rises)

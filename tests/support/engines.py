"""Stand-ins for an OpenAI-compatible server and for ComfyUI, each with its kind's quirks."""

import base64
import hashlib
import json
import threading
import time
import uuid

from PIL.PngImagePlugin import PngInfo

from studio.activity.events import COMMAND_LINE
from studio.generations import catalog
from studio.generations.engines import workflows
from studio.generations.models import MediaModel
from tests.support.assistant import http
from tests.support.installation import until
from tests.support.loopback import StandIn
from tests.support.pictures import picture

SECRET = "sk-the-engines-own-secret"
MP3 = b"ID3\x04\0\0\0\0\0\0" + bytes(400)
MP4 = b"\0\0\0\x18ftypisom\0\0\0\0isommp42"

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
    "8": {"class_type": "PaidUpscaler", "inputs": {"api_key": "key-inside-the-workflow"}},
    "9": {"class_type": "SaveImage", "inputs": {"filename_prefix": "ComfyUI", "images": ["8", 0]}},
}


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
        model = MediaModel(
            **{"id": f"m{uuid.uuid4().hex[:8]}", "credits": 3, **self.defaults(), **settings}
        )
        if model.workflow:
            model.bindings = workflows.guess_bindings(model.workflow)
        catalog.save(COMMAND_LINE, model, secret)
        return model.pk


class OpenAI(Engine):
    start_path = "/v1/"

    def defaults(self):
        return {"engine": "openai", "url": f"{self.url}/v1", "remote_model": "remote-name"}

    def answer(self, seen, reply):
        if seen.method == "GET":
            return reply.send(picture())
        self.finish.wait(120)
        if seen.path == "/v1/audio/speech":
            return reply.send(MP3)
        if b"response_format" in seen.body:
            return reply.send({"error": {"message": "Unknown parameter: response_format"}}, 400)
        return reply.send(
            {"created": 1, "data": [{"b64_json": base64.b64encode(picture()).decode()}]}
        )


class ComfyUI(Engine):
    """Runs one graph at a time, does not deduplicate, renames uploads, and caches by graph."""

    start_path = "/prompt"

    def __init__(self):
        super().__init__()
        self.queue, self.history, self.files, self.interrupted = [], {}, {}, []
        self.extension, self.node_errors, self.failure, self.keeps_our_id = "png", {}, None, True

    def defaults(self):
        return {"engine": "comfyui", "url": self.url, "workflow": WORKFLOW}

    def answer(self, seen, reply):
        self._work()
        name = seen.path.split("/")[1]
        getattr(self, f"_{seen.method.lower()}_{name}", status(405))(seen, reply)

    def _work(self):
        while self.queue and self.finish.is_set():
            _, prompt_id, graph, _ = self.queue[0]
            if self.failure:
                self._end(
                    prompt_id, "error", ["execution_error", {"exception_message": self.failure}]
                )
                continue
            name = f"{hashlib.md5(json.dumps(graph).encode()).hexdigest()}.{self.extension}"
            self.files[name] = self._content(json.dumps(graph))
            preview = {"images": [{"filename": "preview.png", "subfolder": "", "type": "temp"}]}
            saved = {
                "images": [{"filename": name, "subfolder": "studio", "type": "output"}],
                "animated": [False],
            }
            self._end(
                prompt_id,
                "success",
                ["execution_success", {}],
                {"1": preview, "2": {"text": ["x"]}, "9": saved},
            )

    def _content(self, graph):
        if self.extension != "png":
            return (
                {"mp3": MP3, "mp4": MP4, "opus": b"OggS"}[self.extension]
                + graph.encode()
                + b"the end"
            )
        text = PngInfo()
        text.add_text("prompt", graph)
        return picture(pnginfo=text)

    def _end(self, prompt_id, outcome, message, outputs=None):
        messages = [["execution_start", {}], message]
        self.history[prompt_id] = {
            "outputs": outputs or {},
            "status": {"status_str": outcome, "messages": messages},
        }
        self.queue = [entry for entry in self.queue if entry[1] != prompt_id]

    def _post_upload(self, seen, reply):
        reply.send({"name": "renamed (1).png", "subfolder": "", "type": "input"})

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
            self.interrupt()
        reply.send(b"")

    def interrupt(self):
        self.interrupted.append(self.queue[0][1])
        self._end(self.queue[0][1], "error", ["execution_interrupted", {}])

    def _get_history(self, seen, reply):
        prompt_id = seen.path.rpartition("/")[2]
        reply.send({prompt_id: self.history[prompt_id]} if prompt_id in self.history else {})

    def _get_view(self, seen, reply):
        found = (seen.query["subfolder"], seen.query["type"]) == ("studio", "output")
        reply.send(self.files[seen.query["filename"]]) if found else reply.send(b"", 404)

    def _get_ws(self, seen, reply):
        key = seen.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        reply.begin(
            101,
            0,
            {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept},
        )
        progress = json.dumps({"type": "progress", "data": {"value": 8, "max": 20}}).encode()
        while not self.finish.is_set():
            reply.wfile.write(b"\x82\x02\x00\x01" + bytes([0x81, len(progress)]) + progress)
            time.sleep(0.1)
        reply.cut()

    def memory_rise_for_a_video(self, server, assistant, model, megabytes):
        """Generates and downloads one. Returns its id, and the most that any process grew."""

        def send(seen, reply):
            reply.begin(200, len(MP4) + megabytes * 2**20)
            reply.wfile.write(MP4)
            for _ in range(megabytes):
                reply.wfile.write(bytes(2**20))

        self.script("/view", send)
        before = {
            p: p.memory_info().rss for role in ("web", "worker") for p in server.children(role)
        }
        rises = []

        def measure():
            rises.extend(process.memory_info().rss - start for process, start in before.items())

        generation_id = assistant.start(model)
        link = until(lambda: measure() or assistant.state(generation_id).get("outputUrl"), 120)
        with http.stream("GET", link) as download:
            size = sum(measure() or len(chunk) for chunk in download.iter_bytes(2**22))
        assert size == len(MP4) + megabytes * 2**20
        return generation_id, max(rises)

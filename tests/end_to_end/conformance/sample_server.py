"""The sample tools that the official suite's scenarios call, as each scenario describes them."""

import base64
import io
import wave

from mcp_types import MISSING_REQUIRED_CLIENT_CAPABILITY

from tests.support.assistant import MODERN
from tests.support.mcp_server import McpServer, event, text_result, tool
from tests.support.pictures import picture


def _silence():
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return file.getvalue()


def _media(kind, mime_type, content):
    return {"type": kind, "mimeType": mime_type, "data": base64.b64encode(content).decode()}


_IMAGE = _media("image", "image/png", picture())
_RESOURCE = {
    "type": "resource",
    "resource": {"uri": "test://embedded-resource", "mimeType": "text/plain", "text": "Embedded"},
}
RESULTS = {
    "test_simple_text": text_result("Some text"),
    "test_image_content": {"content": [_IMAGE]},
    "test_audio_content": {"content": [_media("audio", "audio/wav", _silence())]},
    "test_embedded_resource": {"content": [_RESOURCE]},
    "test_multiple_content_types": {"content": [{"type": "text", "text": "3"}, _IMAGE, _RESOURCE]},
    "test_error_handling": text_result("It always fails", isError=True),
}
_MIRRORED = {"type": "object", "properties": {"zone": {"type": "string", "x-mcp-header": "Zone"}}}
SCHEMA_TOOL = tool(
    "json_schema_2020_12_tool",
    inputSchema={
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
        "properties": {
            "address": {"$ref": "#/$defs/address"},
            **{name: {"type": "string"} for name in ("contactMethod", "phone", "email")},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
)


class SampleServer(McpServer):
    """It logs and asks without being allowed to, so the checks for that are checks of us."""

    def __init__(self, version):
        behaviours = dict.fromkeys(RESULTS, self._fixed) | {
            "test_tool_with_progress": self._progress,
            "test_logging_tool": self._log,
            "test_streaming_elicitation": self._ask,
            "test_missing_capability": self._need_sampling,
        }
        tools = [*map(tool, behaviours), tool("test_custom_headers", inputSchema=_MIRRORED)]
        super().__init__(*tools, version=version)
        self.behaviours = behaviours

    def _fixed(self, seen, reply):
        self.finish(seen, reply, RESULTS[seen.json["params"]["name"]])

    def _stream(self, seen, reply, *messages):
        self.begin_stream(reply)
        for message in (*messages, {"id": seen.json["id"], "result": text_result("Done")}):
            reply.wfile.write(event({"jsonrpc": "2.0", **message}))

    def _progress(self, seen, reply):
        token = seen.json["params"].get("_meta", {}).get("progressToken")
        reports = [{"progressToken": token, "progress": n, "total": 100} for n in (0, 50, 100)]
        self._stream(
            seen, reply, *({"method": "notifications/progress", "params": r} for r in reports)
        )

    def _log(self, seen, reply):
        entry = {"level": "info", "data": "Working"}
        self._stream(seen, reply, {"method": "notifications/message", "params": entry})

    def _ask(self, seen, reply):
        form = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}}
        question = {"method": "elicitation/create", "params": form}
        if self.version == MODERN:
            asking = {"resultType": "input_required", "inputRequests": {"who": question}}
            return self.finish(seen, reply, asking)
        return self._stream(seen, reply, {"id": "who", **question})

    def _need_sampling(self, seen, reply):
        needed = {"requiredCapabilities": {"sampling": {}}}
        error = {"code": MISSING_REQUIRED_CLIENT_CAPABILITY, "message": "Needs it", "data": needed}
        self.finish(seen, reply, error=error)

"""The server behind every gateway: bare ASGI, in both generations. `/N/mcp` lists N tools."""

import asyncio
import sys
from contextlib import suppress
from functools import cache

import orjson
import uvicorn

MODERN = "2026-07-28"
LONGEST_WAIT_SECONDS = 60
ABOUT = {"name": "upstream", "version": "1"}
VERBS = ("get", "list", "create", "update", "delete")
ISSUE = {
    "number": 7,
    "title": "The export stops after the first page",
    "state": "open",
    "labels": ["bug", "export"],
    "body": "With more than fifty rows, the file ends early. " * 8,
}
waiting = 0


def definition(name, verb):
    def field(kind, meaning, **rules):
        return {"type": kind, "description": meaning, **rules}

    return {
        "name": name,
        "title": name.replace("_", " ").capitalize(),
        "description": f"Runs {name} on a repository that the account can see. Use it once the "
        "user has named the repository, and search first if they have not. Long results come in "
        "pages, and each says whether there is another.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "owner": field("string", "The person or organisation that owns the repository."),
                "repo": field("string", "The repository's name, without its owner."),
                "number": field("integer", "The number that the record's page shows.", minimum=1),
                "state": field("string", "Only records in this state.", enum=["open", "closed"]),
                "labels": field("array", "Only those with every label.", items={"type": "string"}),
                "perPage": field("integer", "How many to give at once.", minimum=1, maximum=100),
            },
            "required": ["owner", "repo"],
        },
        "annotations": {"readOnlyHint": verb in VERBS[:2], "destructiveHint": verb == "delete"},
    }


@cache
def listing(count):
    tools = [definition(name, "get") for name in CALLS]
    for number in range(len(tools), count):
        verb = VERBS[number % len(VERBS)]
        tools.append(definition(f"{verb}_record_{number}", verb))
    return orjson.Fragment(orjson.dumps(tools))


@cache
def text(words, times=1):
    return orjson.Fragment(orjson.dumps([{"type": "text", "text": words * times}]))


async def get_issue(receive):
    return text(orjson.dumps(ISSUE).decode())


async def get_archive(receive):
    return text("A line of a long build log, ok.\n", 10 * 2**20 // 32)


async def wait_for_build(receive):
    """Lasts until its caller hangs up."""
    global waiting
    waiting += 1
    with suppress(TimeoutError):
        await asyncio.wait_for(receive(), LONGEST_WAIT_SECONDS)
    waiting -= 1
    return text("Done.")


async def count_waiting(receive):
    return text(str(waiting))


CALLS = {call.__name__: call for call in (get_issue, get_archive, wait_for_build, count_waiting)}


async def answer(method, params, path, receive):
    is_modern = "io.modelcontextprotocol/protocolVersion" in params.get("_meta", {})
    frame = {"resultType": "complete"} if is_modern else {}
    if method == "tools/call":
        content = await CALLS[params["name"]](receive)
        return {"result": frame | {"content": content, "isError": False}}
    frame |= {"ttlMs": 0, "cacheScope": "private"} if is_modern else {}
    offer = {"capabilities": {"tools": {}}, "serverInfo": ABOUT}
    results = {
        "initialize": offer | {"protocolVersion": params.get("protocolVersion")},
        "server/discover": offer | {"supportedVersions": [MODERN]},
        "tools/list": {"tools": listing(int(path.split("/")[1]))},
        "ping": {},
    }
    if method in results:
        return {"result": frame | results[method]}
    return {"error": {"code": -32601, "message": "Method not found"}}


async def app(scope, receive, send):
    status, body, sent = 405, b"", b""
    while True:
        event = await receive()
        sent += event.get("body", b"")
        if not event.get("more_body"):
            break
    if scope["method"] == "POST" and sent:
        status, request = 202, orjson.loads(sent)
        if "id" in request:
            params = request.get("params") or {}
            reply = await answer(request["method"], params, scope["path"], receive)
            status, body = 200, orjson.dumps({"jsonrpc": "2.0", "id": request["id"], **reply})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


port = sys.argv[1]
uvicorn.run(app, port=int(port), lifespan="off", access_log=False, log_level="error")

"""Peer: LiteLLM's proxy, offline, with its master key and no database."""

import json
import logging
import os
import sys
from pathlib import Path

import uvicorn

config, upstream, port, token = sys.argv[1:]
settings = {
    "model_list": [],
    "general_settings": {"master_key": token},
    "mcp_servers": {"forge": {"url": upstream, "transport": "http"}},
}
Path(config).write_text(json.dumps(settings))
os.environ.pop("DATABASE_URL", None)
os.environ |= {
    "CONFIG_FILE_PATH": config,
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_TELEMETRY_DISABLED": "True",
}
# It would download these otherwise.
for data in (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
):
    os.environ[f"LITELLM_LOCAL_{data}"] = "True"
# Or each hang-up at the end of a run prints a traceback.
logging.disable(logging.ERROR)
uvicorn.run("litellm.proxy.proxy_server:app", port=int(port), access_log=False, log_level="error")

"""The tools and scopes as the product promises them, written out rather than computed."""

ALL = [
    "list_models",
    "get_credits",
    "generate",
    "upload_input",
    "get_generation",
    "wait_generation",
    "download_output",
    "cancel_generation",
    "list_generations",
]
READ = ["get_credits", "get_generation", "wait_generation", "download_output", "list_generations"]
GENERATE = ["generate", "upload_input", "cancel_generation"]

TOOLS_OF = {
    "": [],
    "models": ["list_models"],
    "read": READ,
    "generate": GENERATE,
    "models read": ["list_models", *READ],
    "models generate": ["list_models", *GENERATE],
    "read generate": ALL[1:],
    "models read generate": ALL,
}

_READ_GENERATIONS = READ[1:]
# What each entry of X-MCP-Scope selects.
SELECTED_BY = {
    "*": ALL,
    "*:*": ALL,
    "*:read": ["list_models", *READ],
    "*:write|delete": GENERATE,
    "model": ["list_models"],
    "models": ["list_models"],
    "models:read": ["list_models"],
    "model:write": [],
    "read": READ,
    "generate": GENERATE,
    "credit": ["get_credits"],
    "credits:*": ["get_credits"],
    "generation": ALL[2:],
    "generations:read": _READ_GENERATIONS,
    "generation:write": ["generate", "upload_input"],
    "generation:delete": ["cancel_generation"],
    "generation:write+delete": GENERATE,
    "generation:read|nonsense": _READ_GENERATIONS,
    "generation:": [],
    "generaton:read": [],
    "container:read": [],
    "write": [],
}

"""The three built-in scopes. The registry describes them, and may hold others."""

MODELS, READ, GENERATE = "models", "read", "generate"
# The default ceiling at first, and all that an answer to a stranger names.
BUILT_IN_SCOPES = (MODELS, READ, GENERATE)

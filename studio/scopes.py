"""The three built-in scopes. The registry describes them, and may hold others."""

MODELS, READ, GENERATE = "models", "read", "generate"
# A new person's ceiling, and all that an answer to a stranger names.
BUILT_IN_SCOPES = (MODELS, READ, GENERATE)

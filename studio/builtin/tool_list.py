"""The registry's first provider: the three scopes, the nine tools, and their instructions."""

from studio.access.tool_spec import Provided, Scope
from studio.builtin import account_tools, generate_tools, result_tools
from studio.scopes import GENERATE, MODELS, READ


def provide() -> Provided:
    scopes = (
        Scope(MODELS, "See which models exist and what they cost.", ticked_by_default=True),
        Scope(
            READ,
            "See the balance and all generations, and download outputs.",
            ticked_by_default=True,
        ),
        Scope(GENERATE, "Start and cancel generations."),
    )
    # In the order in which they are always listed.
    tools = (
        account_tools.list_models,
        account_tools.get_credits,
        generate_tools.generate,
        generate_tools.upload_input,
        result_tools.get_generation,
        result_tools.wait_generation,
        result_tools.download_output,
        generate_tools.cancel_generation,
        result_tools.list_generations,
    )
    return Provided(scopes, tools)


INSTRUCTIONS = """\
Scope Studio generates images, audio and video. Each generation costs the user credits.

To finish a job:
1. Call list_models and choose a model. It says what the prompt is and which options exist.
2. Call generate. It returns a generationId at once or, with wait, the result and its previews. \
Give an idempotencyKey, so that a retry is not charged twice, and a title to find it by. count \
makes variations. To edit the user's own image, choose a model with inputAccepted and pass \
inputs: ["upload"]. To work from an earlier result, pass its generationId there.
3. If uploadRequired is true, send each of awaitedInputs with upload_input or to uploadUrl. If you \
cannot read the files, give uploadUrl to the user: it opens a file picker.
4. Call wait_generation until the status is completed, failed or cancelled. timedOut is no \
failure: wait again, and do not generate again.
5. Give the user each url in outputs, which lasts 15 minutes, and pageUrl, which lasts. \
download_output makes new links and shows images. list_generations searches earlier work.

Failed and cancelled generations are refunded. You see only the tools that the user allowed. If a \
step's tool is missing, say so: the user can find every result in the Scope Studio dashboard."""

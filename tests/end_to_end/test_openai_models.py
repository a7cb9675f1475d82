"""An OpenAI-compatible model's settings, from the command line."""

from tests.support.engines import OpenAI


def test_the_commands_settings(installation):
    given = {
        "a": "",
        "b": "--input-image optional --prompt-limit 70 --size-fields width-height",
        "c": "--needs-input",
    }
    with OpenAI() as engine:
        for name, options in given.items():
            installation.add_model(name, engine, *options.split())
    stored = installation.python(
        "from studio.generations.models import MediaModel\n"
        "for m in MediaModel.objects.filter(engine='openai'):\n"
        "    print(m.input_image, m.prompt_limit, m.size_fields)"
    )
    assert " ".join(stored.split()) == "none None optional 70 width-height required None"

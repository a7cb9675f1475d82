"""A ComfyUI workflow's roles, from the command line."""

import json

from tests.support import graphs


def test_the_command_repeats_a_role_and_lists_the_samples(installation):
    (installation.folder / "w.json").write_text(json.dumps(graphs.base_and_refiner()))
    add = "--engine comfyui --url http://127.0.0.1:1 --output image --credits 1 --workflow w.json"
    bind = "--bind prompt=7.text_g --bind prompt=12.text --bind seed="
    said = installation.run("model", "add", "one", *add.split(), *bind.split()).stdout
    assert "prompt goes to 7.text_g, 12.text\n" in said and "seed goes" not in said
    assert "7.text_l (CLIPTextEncodeSDXL), text: teapot" in said
    added = installation.json("model", "add", "two", *add.split())
    assert [(each["input"], each["value"]) for each in added["samples"]] == [("6.text", "blurry")]

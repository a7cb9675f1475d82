"""Storing what an engine returns."""

import errno
from base64 import b64encode

import pytest
from django.conf import settings
from django.core.files import File
from PIL import Image

from studio.generations import files
from studio.generations.models import MediaModel
from tests.support import engines
from tests.support.engines import OpenAI
from tests.support.pictures import encoded


@pytest.mark.slow
def test_an_output_too_large_for_a_preview_is_delivered(assistant):
    huge = encoded(Image.new("RGBA", (8192, 8192), "red"), compress_level=1)
    with OpenAI() as engine:
        model = engine.add_model()
        engine.script(
            "/v1/", engines.status(200, {"data": [{"b64_json": b64encode(huge).decode()}]})
        )
        assert assistant.output(assistant.start(model)) == huge
    MediaModel.objects.filter(pk=model).delete()


def test_a_file_that_was_stored_in_part_is_removed(tmp_path, monkeypatch):
    def fill_the_disk(_):
        yield b"the first part"
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "output").write_bytes(b"a result")
    monkeypatch.setattr(File, "chunks", fill_the_disk)
    with pytest.raises(files.StorageUnavailable):
        files.store(tmp_path / "output", "partial")
    assert list(settings.DATA_DIR.rglob("*.partial")) == []

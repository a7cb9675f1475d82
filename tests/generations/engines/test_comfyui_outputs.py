"""ComfyUI's outputs lose their workflow and nothing else, and little stays on its disk."""

import io
import json
import struct
import zlib
from fractions import Fraction

import av
import filetype
import pytest
from PIL import Image, ImageCms, ImageSequence
from PIL.PngImagePlugin import PngInfo

from studio.errors import Refusal
from studio.generations import runner
from studio.generations.media import sandbox, tags
from studio.generations.models import MediaModel
from tests.support.engines import WORKFLOW, ComfyUI, editing_workflow, gradients, recording, status
from tests.support.installation import until
from tests.support.pictures import encoded, picture

pytestmark = pytest.mark.slow

KEY = b"key-inside-the-workflow"
GRAPH = json.dumps(WORKFLOW)
SPELLINGS = {
    "plain": GRAPH,
    "string-in-json": json.dumps({"prompt": GRAPH}),
    "no-graph": KEY.decode(),
}
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_MODEL, _ORIENTATION = 0x0110, 0x0112


def png_chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def image(text, file_format, mode="RGBA", frames=1, orientation=6, **options):
    first, *rest = gradients(mode, frames)
    exif, chunks = Image.Exif(), PngInfo()
    exif[_MODEL], exif[_ORIENTATION] = f"prompt:{text}", orientation
    chunks.add_text("prompt", text)
    chunks.add_text("zipped", text, zip=True)
    chunks.add_itxt("international", text, zip=True)
    chunks.add(b"comf", b"prompt\0" + text.encode(), after_idat=True)
    if rest:
        durations = [40 + 30 * n for n in range(frames)]
        options |= {"save_all": True, "append_images": rest, "duration": durations, "loop": 3}
    tags = {"exif": exif, "pnginfo": chunks, "comment": text, "xmp": text.encode()}
    content = encoded(first, file_format, icc_profile=PROFILE, **tags, **options)
    if file_format == "AVIF":
        return content + struct.pack(">I4s", 8 + len(text), b"uuid") + text.encode()
    return content + text.encode()


def deep_png(text):
    """16 bits for each of red, green and blue, which Pillow can neither write nor read whole."""
    rows = b"".join(b"\0" + bytes(range(row, row + 48)) for row in range(8))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        png_chunk(*chunk)
        for chunk in (
            (b"IHDR", struct.pack(">IIBBBBB", 8, 8, 16, 2, 0, 0, 0)),
            (b"tEXt", b"prompt\0" + text.encode()),
            (b"IDAT", zlib.compress(rows)),
            (b"IEND", b""),
        )
    )


def turned(file, text):
    stream = file.streams.video[0]
    stream.set_display_rotation(90)
    stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
    stream.codec_context.color_trc = 13
    if stream.name in ("libx265", "hevc"):
        stream.codec_context.codec_tag = "hvc1"
    return []


def with_attachment_and_chapter(file, text):
    file.add_attachment("workflow.json", "application/json", text.encode())
    chapter = {"id": 1, "start": 0, "end": 1, "time_base": Fraction(1), "metadata": {"title": text}}
    file.set_chapters([chapter])
    return []


def with_cover(file, text):
    cover = file.add_stream("png", width=8, height=8, pix_fmt="rgb48be")
    cover.disposition = av.stream.Disposition.attached_pic
    packet = av.Packet(deep_png(text))
    packet.stream, packet.pts, packet.time_base = cover, 0, Fraction(1)
    return [packet]


IMAGES = {
    "png": lambda text: image(text, "PNG"),
    "png-16-bit": deep_png,
    "apng": lambda text: image(text, "PNG", frames=3),
    "jpeg": lambda text: image(text, "JPEG", "RGB", restart_marker_blocks=1),
    "jpeg-progressive": lambda text: image(text, "JPEG", "CMYK", progressive=True),
    "webp": lambda text: image(text, "WEBP", orientation=1),
    "webp-animated": lambda text: image(text, "WEBP", frames=3),
    "gif": lambda text: image(text, "GIF", frames=3),
    "avif": lambda text: image(text, "AVIF"),
    # Under its usual brand, avis, an animation is not among the types that we deliver.
    "avif-animated": lambda text: image(text, "AVIF", frames=3).replace(b"ftypavis", b"ftypmsf1"),
}
RECORDINGS = {
    "wav": ("wav", "pcm_s16le"),
    "mp3": ("mp3", "libmp3lame", None, None, with_cover),
    "flac": ("flac", "flac", None, None, with_cover),
    "opus": ("ogg", "libopus"),
    "vorbis": ("ogg", "vorbis"),
    "m4a": ("ipod", "aac"),
    "mp4": ("mp4", "aac", "libx264", "yuv420p", turned),
    "mp4-hevc": ("mp4", "aac", "libx265", "yuv420p", turned),
    "mov-alpha": ("mov", "pcm_s16le", "prores_ks", "yuva444p10le", turned),
    "webm-alpha": ("webm", "libopus", "libvpx-vp9", "yuva420p", turned),
    "webm-av1": ("webm", "vorbis", "libsvtav1"),
    "mkv": ("matroska", "flac", "ffv1", "bgra", with_attachment_and_chapter),
}


@pytest.fixture
def untagged(tmp_path):
    def remove(content):
        (tmp_path / "output").write_bytes(content)
        tags.remove(str(tmp_path / "output"), "class_type")
        return (tmp_path / "output").read_bytes()

    return remove


def looks(content):
    opened = Image.open(io.BytesIO(content))
    facts = [opened.info.get(name) for name in ("icc_profile", "loop")]
    facts.append(opened.getexif().get(_ORIENTATION, 1))
    for frame in ImageSequence.Iterator(opened):
        facts += [frame.tobytes(), frame.mode, frame.info.get("duration")]
    return facts


def plays(content):
    with av.open(io.BytesIO(content)) as file:
        facts = [filetype.guess_mime(content), file.duration]
        streams = [s for s in file.streams if s.type in ("audio", "video") and s.name != "png"]
        for stream in file.streams.video if facts[0].startswith("video") else ():
            alpha = {name.lower(): value for name, value in stream.metadata.items()}
            facts += [stream.sample_aspect_ratio, stream.codec_context.codec_tag]
            facts.append(alpha.get("alpha_mode"))
        frames = {stream.index: [] for stream in streams}
        for packet in file.demux(*streams):
            seen = frames[packet.stream.index]
            for frame in packet.decode():
                if isinstance(frame, av.VideoFrame):
                    pixels = frame.to_ndarray(format="rgba").tobytes()
                    seen.append((frame.time, frame.rotation, frame.color_trc, pixels))
                else:
                    seen.append((frame.time, frame.to_ndarray().tobytes()))
    return facts, frames


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("kind", IMAGES)
def test_an_image_loses_its_tags_and_looks_the_same(untagged, kind, spelling):
    before = IMAGES[kind](SPELLINGS[spelling])
    after = untagged(before)
    assert KEY in before and KEY not in after
    assert looks(after) == looks(before)
    opened = Image.open(io.BytesIO(after))
    # Pillow inflates a PNG's compressed texts.
    assert not getattr(opened, "text", None)


def test_a_16_bit_png_keeps_every_other_byte(untagged):
    text = png_chunk(b"tEXt", b"prompt\0" + GRAPH.encode())
    assert untagged(deep_png(GRAPH)) == deep_png(GRAPH).replace(text, b"")


def test_a_png_over_the_pixel_limit_passes(tmp_path):
    content = encoded(Image.new("1", (8192, 8192)))
    (tmp_path / "output").write_bytes(content + KEY)
    arguments = {"path": "output", "telltale": "class_type"}
    sandbox.run("studio.generations.media.tags:remove", arguments, tmp_path, 60)
    assert (tmp_path / "output").read_bytes() == content


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("kind", RECORDINGS)
def test_a_recording_loses_its_tags_and_plays_the_same(untagged, kind, spelling):
    before = recording(SPELLINGS[spelling], *RECORDINGS[kind])
    after = untagged(before)
    assert KEY in before and KEY not in after
    assert plays(after) == plays(before)


def test_aac_loses_the_tag_at_its_end(untagged):
    before = recording(GRAPH, "adts", "aac", write_apetag="1")
    assert KEY in before and untagged(before) == recording("", "adts", "aac")


def test_an_mp4_has_its_index_first(untagged):
    after = untagged(recording(GRAPH, *RECORDINGS["mp4"]))
    assert after.index(b"moov") < after.index(b"mdat")


@pytest.mark.parametrize("kind", [*IMAGES, "mp4"])
def test_a_file_that_is_cut_short_is_refused(untagged, kind):
    content = untagged(recording("", *RECORDINGS[kind])) if kind == "mp4" else IMAGES[kind]("")
    with pytest.raises(Refusal, match="damaged"):
        untagged(content[:-30])


@pytest.mark.parametrize("start", [b"", b"OggS", b"ID3\4\0\0\0\0\0\0", b"BM"])
def test_a_file_that_cannot_be_rewritten_is_refused(untagged, start):
    with pytest.raises(Refusal, match="damaged"):
        untagged(start + b"ffconcat version 1.0\nfile other.wav\n")


def test_a_workflow_in_a_part_that_must_stay_is_refused(untagged):
    with pytest.raises(Refusal, match="outside its tags"):
        untagged(encoded(Image.new("RGB", (8, 8)), "JPEG", icc_profile=GRAPH.encode()))


@pytest.fixture
def comfy():
    with ComfyUI() as engine:
        yield engine
    MediaModel.objects.filter(engine="comfyui").delete()


def start_with_input(comfy, assistant, loader="LoadImage", **settings):
    generation_id = assistant.start(comfy.add_model(workflow=editing_workflow(loader), **settings))
    assistant.upload(generation_id, picture())
    return generation_id


def remains(comfy):
    return [name for (_, _, name), content in list(comfy.disk.items()) if content]


@pytest.mark.parametrize(("loader", "folder"), [("LoadImage", "temp"), ("OtherLoader", "input")])
def test_after_a_success_only_a_shared_preview_remains(comfy, assistant, loader, folder):
    comfy.extension = "mp4"
    generation_id = start_with_input(comfy, assistant, loader, output="video")
    assert plays(assistant.output(generation_id))[0][0] == "video/mp4"
    until(lambda: not comfy.history)
    assert remains(comfy) == ["preview.png"]
    assert sorted(place for place, _, _ in comfy.disk) == sorted([folder, "temp", *["output"] * 3])


def test_an_output_that_is_refused_is_refunded_and_cleaned_up(comfy, assistant):
    comfy.script("/view", status(200, deep_png(GRAPH)[:-30]))
    assert "damaged" in assistant.wait(start_with_input(comfy, assistant))["error"]
    until(lambda: not comfy.history)
    assert (remains(comfy), assistant.credits()) == (["preview.png"], (100, 0))


def test_the_input_of_a_job_that_was_never_taken_is_emptied(comfy, assistant):
    comfy.script("/prompt", status(400))
    assert assistant.wait(start_with_input(comfy, assistant))["status"] == "failed"
    until(lambda: comfy.disk and not remains(comfy))


def test_a_running_job_keeps_its_files_and_a_slow_cancel_is_waited_for(comfy, assistant):
    comfy.finish.clear()
    comfy.slow_to_stop = 4
    generation_id = start_with_input(comfy, assistant)
    until(lambda: comfy.queue)
    # As a worker does when it finds that another has taken its job.
    runner.stop_remote_job(generation_id)
    assert remains(comfy) == [f"studio-{generation_id}.png"]
    assistant.call("cancel_generation", generationId=generation_id)
    until(lambda: comfy.requests("/history"))
    until(lambda: not comfy.history)
    assert (comfy.interrupted, remains(comfy)) == ([generation_id], [])

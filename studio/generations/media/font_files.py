"""Reads font files: the faces in them, and the families that we ship."""

import io
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

import uharfbuzz as hb

_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
_PACKAGES = ("font_roboto", "fontpkg_arimo", "justmytype_western_core")
_SYSTEM_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.fonts",
    "~/.local/share/fonts",
    "/Library/Fonts",
    "/System/Library/Fonts",
    "~/Library/Fonts",
)

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Face:
    """One style of a family or, in a variable font, a range of them."""

    path: Path
    family: str
    style_name: str
    # In lower case. Some files put a weight into a second name, like "Roboto Medium".
    names: frozenset[str]
    weights: Range
    widths: Range
    italic: bool
    colored: bool
    # Its place in a collection.
    index: int
    # From an @font-face rule. Empty means every character that the file has.
    code_points: tuple[range, ...] = ()

    @cached_property
    def tables(self) -> hb.Face:
        """The font's tables, opened on first use so that listing all faces takes little memory."""
        return hb.Face(hb.Blob.from_file_path(str(self.path)), self.index)


def _face(path: Path, tables: hb.Face) -> Face:
    def name(name_id: int) -> str:
        return "".join(filter(str.isprintable, tables.get_name(name_id) or "")).strip()

    font = hb.Font(tables)
    axes = {axis.tag: (axis.min_value, axis.max_value) for axis in tables.axis_infos}
    weight, width = map(font.get_style_value, (hb.StyleTag.WEIGHT, hb.StyleTag.WIDTH))
    ids = hb.OTNameIdPredefined
    names = list(filter(None, (name(ids.TYPOGRAPHIC_FAMILY), name(ids.FONT_FAMILY))))
    return Face(
        path,
        names[0] if names else "",
        name(ids.TYPOGRAPHIC_SUBFAMILY) or name(ids.FONT_SUBFAMILY) or "Regular",
        frozenset(each.casefold() for each in names),
        axes.get("wght", (weight, weight)),
        axes.get("wdth", (width, width)),
        bool(font.get_style_value(hb.StyleTag.ITALIC)),
        bool({"COLR", "CBDT", "sbix", "SVG "} & set(tables.table_tags)),
        tables.index,
    )


def faces_in(path: Path) -> list[Face]:
    """Returns the faces in a file, or an empty list if it is not a font."""
    blob = hb.Blob.from_file_path(str(path))
    found = (hb.Face(blob, index) for index in range(hb.Face(blob).count))
    return [_face(path, tables) for tables in found if tables.glyph_count]


def _faces_under(*folders: Path) -> list[Face]:
    paths = [path for folder in folders for path in sorted(folder.rglob("*"))]
    fonts = [path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file()]
    return [face for path in fonts for face in faces_in(path)]


@cache
def shipped() -> list[Face]:
    return _faces_under(*(Path(str(files(package))) for package in _PACKAGES))


@cache
def on_this_system() -> list[Face]:
    return _faces_under(*(Path(folder).expanduser() for folder in _SYSTEM_FOLDERS))


def unpack(content: bytes, target: Path) -> list[Face]:
    """Writes a font to `target` without WOFF's compression, and returns its faces."""
    # Imported late, since few calls need it and the fork server would keep it for good.
    from fontTools.ttLib import TTFont

    try:
        if content.startswith(b"wOF"):
            font = TTFont(io.BytesIO(content), recalcTimestamp=False)
            font.flavor = None
            font.save(target)
        else:
            target.write_bytes(content)
    # A damaged file can raise nearly anything in fontTools.
    except Exception:
        return []
    return [face for face in faces_in(target) if len(face.tables.unicodes)]


def describe(source: str, target: str) -> tuple[str, str] | None:
    """Unpacks an uploaded font. Returns its family and style names, or None if it is not a font."""
    faces = unpack(Path(source).read_bytes(), Path(target))
    if not faces:
        return None

    def style(face: Face) -> str:
        is_variable = face.weights[0] < face.weights[1]
        return "Variable" + " Italic" * face.italic if is_variable else face.style_name

    return faces[0].family, ", ".join(dict.fromkeys(map(style, faces)))

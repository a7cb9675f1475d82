"""The fonts that admins add for `svg-render`."""

from ninja import File, Query, Router, UploadedFile
from pydantic import BaseModel, Field

from studio.api.authentication import Request
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Outcome, Written, write
from studio.generations import fonts
from studio.generations.models import Font as Row
from studio.ops.records import Record

router = Router(tags=["Fonts"])


class Font(BaseModel):
    id: str = Field(description="The SHA-256 of its content, unpacked.")
    family: str
    styles: str


def _record(font: Row) -> Record:
    return {field: getattr(font, field) for field in Font.model_fields}


@router.get("/fonts", response=Page[Font])
def list_fonts(request: Request, query: Query[Paging]) -> Record:
    """Lists the fonts that were added, by family."""
    return page_of(fonts.added(), ("family", "pk"), query, lambda rows: map(_record, rows))


@router.post("/fonts", response=Written[Font])
def add_font(request: Request, file: File[UploadedFile]) -> Record:
    """Adds a TTF, OTF, TTC, WOFF or WOFF2 file. One that is there already changes nothing."""
    known = set(fonts.added().values_list("pk", flat=True))
    font = fonts.add(request.actor, file.read(fonts.LARGEST_BYTES + 1))
    return {"changed": font.pk not in known, "result": _record(font)}


@router.delete("/fonts/{id}", response=Outcome)
def delete_font(request: Request, id: str, dry_run: bool = False) -> Record:
    """Removes one font file."""

    def change() -> Record:
        found = list(fonts.added().filter(pk=id))
        fonts.remove(request.actor, found)
        return {"changed": bool(found)}

    return write(change, dry_run)

"""A file that the pages and the API hand over alike."""

from dataclasses import dataclass

from django.http import HttpResponse
from django.utils.http import content_disposition_header


@dataclass(frozen=True)
class File:
    name: str
    content_type: str
    content: str


def attachment(file: File) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=file.name)
    return HttpResponse(
        file.content, file.content_type, headers={"Content-Disposition": disposition}
    )

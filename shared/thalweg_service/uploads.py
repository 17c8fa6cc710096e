"""Streaming a multipart request to disk. The names that a client gives its files never become paths."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from thalweg_service.errors import InvalidInputError, TooLargeError
from thalweg_service.http.guards import allow_body

MAX_PARTS = 10_000
MAX_TEXT_BYTES = 4 * 2**20
MAX_NAME_LENGTH = 1000
WRITE_BYTES = 2**21


@dataclass(frozen=True)
class Upload:
    files: dict[str, Path] = field(default_factory=dict)
    """Where each file lies, by the client's name for it."""
    fields: dict[str, list[str]] = field(default_factory=dict)
    """The values of each text field. Empty ones, which forms send for what was left blank, are left out."""
    file_fields: dict[str, list[str]] = field(default_factory=dict)
    """The names of the files in each file field."""


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def receive_upload(
    request: Request, folder: Path, limit: int, file_fields: Collection[str] = ("files",)
) -> Upload:
    """Write the request's files into `folder` under numbers. The caller removes the folder."""
    allow_body(request, limit)
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    if not is_multipart(request) or not boundary:
        raise InvalidInputError("Send the files as multipart/form-data, with a boundary.")
    try:
        with ExitStack() as open_files:
            receiver = _Receiver(folder, file_fields, open_files)
            parser, waiting = receiver.parser(boundary), bytearray()
            async for chunk in request.stream():
                waiting += chunk
                if len(waiting) >= WRITE_BYTES or not chunk:
                    await run_in_threadpool(parser.write, bytes(waiting))
                    waiting.clear()
    except FormParserError as error:
        raise InvalidInputError(f"The multipart body is malformed: {error}") from None
    if not receiver.ended:
        raise InvalidInputError("The multipart body ends before its closing boundary.")
    return receiver.upload


class _Receiver:
    def __init__(self, folder: Path, file_fields: Collection[str], open_files: ExitStack) -> None:
        self.folder, self.file_fields, self.open_files = folder, file_fields, open_files
        self.upload = Upload()
        self.ended = False
        self.parts = self.text_bytes = 0
        self.header, self.text = bytearray(), bytearray()
        self.disposition: dict[bytes, bytes] = {}
        self.file: IO[bytes] | None = None

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._keep(self.header, data[start:end]),
                "on_header_value": lambda data, start, end: self._keep(self.text, data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._start_part,
                "on_part_data": self._write,
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "ended", True),
            },
        )

    def _keep(self, buffer: bytearray, data: bytes) -> None:
        self.text_bytes += len(data)
        if self.text_bytes > MAX_TEXT_BYTES:
            raise TooLargeError(f"The form's text fields may hold {MAX_TEXT_BYTES:,} bytes. Send data as a file.")
        buffer += data

    def _end_header(self) -> None:
        if self.header.lower() == b"content-disposition":
            self.disposition = parse_options_header(bytes(self.text))[1]
        self.header.clear()
        self.text.clear()

    def _said(self, key: bytes) -> str:
        return self.disposition.get(key, b"").decode(errors="replace")[-MAX_NAME_LENGTH:]

    def _start_part(self) -> None:
        self.parts += 1
        if self.parts > MAX_PARTS:
            raise TooLargeError(f"A form may have {MAX_PARTS:,} files and fields at most.")
        field_name, file_name = self._said(b"name"), self._said(b"filename")
        if field_name not in self.file_fields:
            if file_name:
                raise InvalidInputError(f"Files go in the field {' or '.join(self.file_fields)}, not {field_name!r}.")
            return
        name = file_name.replace("\\", "/") or f"file {self.parts}"
        if name in self.upload.files:
            raise InvalidInputError(f"More than one file is named {name}.")
        self.upload.files[name] = path = self.folder / f"upload-{self.parts}"
        self.upload.file_fields.setdefault(field_name, []).append(name)
        self.file = self.open_files.enter_context(path.open("wb"))

    def _write(self, data: bytes, start: int, end: int) -> None:
        if self.file:
            self.file.write(memoryview(data)[start:end])
        else:
            self._keep(self.text, data[start:end])

    def _end_part(self) -> None:
        if self.text:
            self.upload.fields.setdefault(self._said(b"name"), []).append(self.text.decode(errors="replace"))
        self.open_files.close()
        self.text.clear()
        self.file, self.disposition = None, {}

"""The log formats that python-can parses: ASC, TRC, CSV, BLF and SQLite."""

import logging
import re
import shutil
import sqlite3
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from edge_agent.errors import UserError
from edge_agent.sources.can.blf import filtering_reader
from edge_agent.sources.can.frames import Frames, Wanted
from edge_agent.sources.can.python_can import address_of, import_can
from edge_agent.sources.can.text import DamagedLines, pieces
from edge_agent.sources.files import RecordingFile
from edge_agent.vehicles.messages import MAX_EXTENDED_ID

BLOCK_FRAMES = 20_000
MAX_CLASSIC_BYTES = 8  # whatever a larger length code says

_ASC_ID = re.compile(r"\s*\d+\.\d+\s+(?:\d+\s+(?=\w+\s+[RT]x\s)|CANFD\s+\d+\s+[RT]x\s+)(\w+)\s")
_TRC_ID = re.compile(r"\s*\d+\)?\s+[\d.]+\s+(?:\w{1,2}\s+){0,3}([0-9A-Fa-f]{3,8})\s")
_TRC_FRAME = re.compile(r"\d+\)?\s+[\d.]+\s+(?:(?:\d+\s+)?[RT]x|DT|F[DBE]|BI|(?!F{8})[0-9A-F]{4,8})\b")
_CSV_ID = re.compile(r"[^,]*,([^,]*,[01]),")
_ASC_DATE = re.compile(r"\s*(?:date|begin\s+triggerblock)\s+(?:[^\W\d]+\.?\s+(?=[^\W\d]))?(.+)", re.IGNORECASE)
_GERMAN_MONTHS = {r"M(ä|ae|\ufffd)r|Mrz": "Mar", "Mai": "May", "Okt": "Oct", "Dez": "Dec"}
_END_OF_HEADER = ";"  # each text reader passes over this line without losing the next

Row = tuple[float, int, bytes, str]  # time, address, data, channel


def read_asc(file: RecordingFile, wanted: Wanted) -> Iterator[Frames]:
    logging.getLogger("can.io.asc").setLevel(logging.ERROR)  # it would warn about each bad line
    asc = import_can().io.asc
    return _blocks(_AscLog(file, wanted, _ASC_ID, asc.ASC_MESSAGE_REGEX, first_channel=1).rows(asc.ASCReader))


def read_trc(file: RecordingFile, wanted: Wanted) -> Iterator[Frames]:
    logging.getLogger("can.io.trc").setLevel(logging.ERROR)
    can = import_can()
    first_channel = 0 if can.__version__.startswith("4.6.") else 1  # 4.6, the last for Python 3.10, keeps the file's
    return _blocks(_TextLog(file, wanted, _TRC_ID, _TRC_FRAME, first_channel).rows(can.TRCReader))


def read_csv(file: RecordingFile, wanted: Wanted) -> Iterator[Frames]:
    return _blocks(_CsvLog(file, wanted, _CSV_ID, _CSV_ID).rows(import_can().CSVReader))


def read_blf(file: RecordingFile, wanted: Wanted) -> Iterator[Frames]:
    return _blocks(_blf_rows(file, wanted))


def read_sqlite(file: RecordingFile, wanted: Wanted) -> Iterator[Frames]:
    with plain_copy(file) as path, import_can().SqliteReader(path) as reader:
        try:
            yield from _blocks(_wanted_rows(reader, wanted))
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise UserError(f"{file}: not a readable python-can SQLite log ({error})") from error


@contextmanager
def plain_copy(file: RecordingFile) -> Iterator[Path]:
    """For libraries that need a decompressed file on disk, and may write to it."""
    with tempfile.TemporaryDirectory(prefix="edge-agent-") as folder:
        path = Path(folder, "log.mf4" if file.head.startswith((b"MDF", b"UnFinMF")) else "log")
        with file.open() as content, path.open("wb") as copy:
            shutil.copyfileobj(content, copy)
        yield path


def _blocks(rows: Iterator[Row]) -> Iterator[Frames]:
    while block := list(islice(rows, BLOCK_FRAMES)):
        yield Frames.of(*zip(*block, strict=True))


def _wanted_rows(messages: Iterable[Any], wanted: Wanted, first_channel: int = 0) -> Iterator[Row]:
    for message in messages:
        if (address := address_of(message)) is not None and wanted(address):
            yield message.timestamp, address, bytes(message.data), _channel(message, first_channel)


def _channel(message: Any, first_channel: int) -> str:
    """As the file and Vector's tools number it; python-can counts channels from 0."""
    return "" if message.channel is None else str(message.channel + first_channel)


def _blf_rows(file: RecordingFile, wanted: Wanted) -> Iterator[Row]:
    can = import_can()
    damage = (can.io.blf.BLFParseError, struct.error, zlib.error, ValueError, OverflowError)
    row = None
    with file.open() as stream:
        try:
            reader = filtering_reader(stream, wanted)
        except damage as error:
            raise UserError(f"{file}: its BLF header is cut or damaged") from error
        try:
            for row in _wanted_rows(reader, wanted, first_channel=1):
                yield row
            whole = stream.tell() >= reader.file_size
        except damage:
            whole = False
        if not whole:
            kept = f"kept the frames up to {row[0]:.3f} s" if row else "no frame was found before that"
            file.warn(f"is cut or damaged at byte {stream.tell():,}; {kept}")


class _TextLog:
    """Feeds a python-can reader only the lines that may be wanted, and restarts it after one that it cannot read.

    Some readers skip a bad line instead, so a line that begins like a `frame` and gets no answer is damaged too.
    """

    def __init__(
        self,
        file: RecordingFile,
        wanted: Wanted,
        frame_id: re.Pattern[str],
        frame: re.Pattern[str],
        first_channel: int = 0,
    ) -> None:
        self._file, self._wanted, self._first_channel = file, wanted, first_channel
        self._frame_id, self._frame = frame_id, frame
        self._damaged = DamagedLines(file)
        self._unwanted: set[str] = set()  # ids as the file spells them, learnt from what python-can made of them
        self._start = 0.0
        self._number, self._line, self._id = 0, "", ""
        self._answered = 0  # the last line for which the reader gave a message or an error
        self._feed: Iterator[str] = self._filtered_lines()

    def __iter__(self) -> Iterator[str]:
        return self._feed

    def __next__(self) -> str:
        return next(self._feed)

    def close(self) -> None:
        """Called by the reader."""

    def rows(self, reader_type: Any) -> Iterator[Row]:
        reader, lines = reader_type(self), self._feed
        failed_at = -1
        while True:
            self._feed = chain([_END_OF_HEADER], lines) if failed_at >= 0 else lines
            try:
                yield from self._read(reader)
                break
            except (ValueError, IndexError, KeyError, OverflowError) as error:
                if self._number == failed_at or "column" in str(error):
                    raise UserError(f"{self._file}, line {self._number:,}: {error}") from error
                failed_at = self._answered = self._number
                self._damaged.add(self._number, self._line)
        self._damaged.report()

    def _read(self, reader: Any) -> Iterator[Row]:
        for message in reader:
            self._answered = self._number
            if (address := address_of(message)) is None:
                continue
            length = len(message.data)
            is_cut = length < message.dlc and (message.is_fd or length < MAX_CLASSIC_BYTES)
            if is_cut or not 0 <= message.arbitration_id <= MAX_EXTENDED_ID:
                self._damaged.add(self._number, self._line)
            elif self._wanted(address):
                time = self._start + message.timestamp
                yield time, address, bytes(message.data), _channel(message, self._first_channel)
            elif self._id:
                self._unwanted.add(self._id)

    def _lines(self) -> Iterator[str]:
        return chain.from_iterable(piece[:-1].split("\n") for piece in pieces(self._file, self._frame_id))

    def _filtered_lines(self) -> Iterator[str]:
        find_id, unwanted = self._frame_id.match, self._unwanted
        for number, line in enumerate(self._lines(), 1):
            match = find_id(line)
            if match and match[1] in unwanted:
                continue
            self._number, self._line, self._id = number, line, match[1] if match else ""
            if match:
                yield line
            elif line.strip():
                yield from self._other_line(line)
            if self._answered != number and self._frame.match(line.strip()):
                self._damaged.add(number, line)

    def _other_line(self, line: str) -> Iterator[str]:
        yield line


class _CsvLog(_TextLog):
    def _lines(self) -> Iterator[str]:
        # Saved again by a spreadsheet, it may have quotes, or semicolons or tabs with decimal commas.
        if re.search(rb'(?i)timestamp"?[;\t]', self._file.head):
            return (line.translate(str.maketrans(",;\t", ".,,", '"')) for line in super()._lines())
        return (line.replace('"', "") for line in super()._lines()) if b'"' in self._file.head else super()._lines()

    def _other_line(self, line: str) -> Iterator[str]:
        if "arbitration_id" in line.lower():
            yield line
        elif re.match(r"\s*\d", line):
            self._damaged.add(self._number, line)


class _AscLog(_TextLog):
    """Reads the dates here: python-can refuses many that Vector's tools write."""

    def _filtered_lines(self) -> Iterator[str]:
        base = "base dec" if re.search(rb"(?i)base\s+dec", self._file.head) else "base hex"
        return chain([base, _END_OF_HEADER], super()._filtered_lines())

    def _lines(self) -> Iterator[str]:
        relative = re.search(rb"(?i)timestamps\s+relative", self._file.head)
        elapsed = 0.0
        for line in super()._lines():
            if relative and (step := re.match(r"\s*\d+\.\d+", line)):  # since the line before
                elapsed += float(step[0])
                line = f"{elapsed:.6f}{line[step.end() :]}"
            yield line

    def _other_line(self, line: str) -> Iterator[str]:
        from dateutil import parser

        if not (date := _ASC_DATE.match(line)):
            yield line
            return
        text = re.sub(r"(\b(?:1[3-9]|2\d|00):\d\d(?::[\d.]+)?)\s*[ap]m", r"\1", date[1], flags=re.IGNORECASE)
        for german, english in _GERMAN_MONTHS.items():
            text = re.sub(german, english, text)
        with suppress(ValueError, OverflowError):
            self._start = parser.parse(text, ignoretz=True).timestamp()
            return
        if not self._start:
            self._file.warn(f"cannot read the date {date[1].strip()[:60]!r}, so its times start at zero")

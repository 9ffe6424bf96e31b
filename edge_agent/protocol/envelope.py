"""A message as bytes: b"EA", the format version, a CRC-32, compressed JSON, and a batch's columns as bits."""

import bz2
import hashlib
import struct
import zlib
from typing import TypeVar

from pydantic import ValidationError

from edge_agent.errors import UserError, first_problem
from edge_agent.protocol.batch import Batch
from edge_agent.protocol.bits import BitReader, BitWriter
from edge_agent.protocol.columns import read_columns, write_columns
from edge_agent.protocol.fields import Message

VERSION = 1
MAX_BODY_BYTES = 8_000_000
MAX_JSON_BYTES = 16_000_000
MAX_COLUMN_VALUES = 4_000_000
DEFLATE_BELOW = 4000  # bytes; on longer JSON, such as full-rate data, bzip2 makes up for its tables

_MAGIC = b"EA"
_HEADER = struct.Struct(">2sBI")
_DEFLATE, _BZIP2 = b"d", b"b"
_RAW = -15  # deflate without zlib's own header and checksum
# Part of the format: what short messages are expected to say. A change needs a new version.
_PHRASES = (
    b'"wanted":[{"stretch":"","last_tick":"outcomes":[{"key":"","stamp":"","state":"done"},"removed":["'
    b'"events":[["harsh_braking","harsh_acceleration","harsh_cornering",null,null,""]],"following":['
    b',"backlog_trips":1,"backlog_seconds":,"month_bytes":,"budget_bytes":,"first_event":'
    b'"health":{"agent":"0.1.0","devices":{"can0":"ok","gps":"ok","imu":"ok","camera":"ok","load":"ok",'
    b'"models":"ok","database":"ok","disk":"ok","clock":"ok","heat":"ok"}}}'
    b'"],"header":{"start":1,"clock":"recording","revision":1,"models":{"colors":"'
    b',"clock":"gps","revision":1,"profile":"","driver":"","infer":""}},"distance":,true,'
    b'{"receipt":"{"source":"","previous":"","device":"","orders":"","parts":[{"trip":"","mark":["'
    b',false,,0,"0d4cbb29"],"first_tick":,"distance":}]}'
)

MessageT = TypeVar("MessageT", bound=Message)


class DamagedError(UserError):
    """The bytes are not the ones that were sent. Sending them again may work."""


class VersionError(UserError):
    """The message is in a format that this release does not know."""


class TooLargeError(UserError):
    """The message is beyond a size limit."""


class InvalidError(UserError):
    """The message arrived intact, and its content is not acceptable."""


def pack(message: Message) -> bytes:
    bits = BitWriter()
    for part in message.parts if isinstance(message, Batch) else ():
        write_columns(bits, part)
    json = message.model_dump_json(exclude_defaults=True, exclude={"parts": {"__all__": {"timeline", "segments"}}})
    return seal(json.encode(), columns=bits.to_bytes())


def seal(json: bytes, version: int = VERSION, columns: bytes = b"") -> bytes:
    if len(json) < DEFLATE_BELOW:
        deflater = zlib.compressobj(9, wbits=_RAW, zdict=_PHRASES)
        payload = _DEFLATE + deflater.compress(json) + deflater.flush() + columns
    else:
        payload = _BZIP2 + bz2.compress(json) + columns
    return _HEADER.pack(_MAGIC, version, zlib.crc32(payload, version)) + payload


def unpack(body: bytes, model: type[MessageT]) -> MessageT:
    if len(body) < _HEADER.size:
        raise DamagedError("the message was cut short")
    magic, version, checksum = _HEADER.unpack_from(body)
    payload = body[_HEADER.size :]
    if magic != _MAGIC or checksum != zlib.crc32(payload, version):
        raise DamagedError("the message does not match its checksum")
    if version != VERSION:
        raise VersionError(f"the message has format {version} and this release reads {VERSION}; upgrade the server")
    try:
        deflated = payload.startswith(_DEFLATE)
        decompressor = zlib.decompressobj(_RAW, _PHRASES) if deflated else bz2.BZ2Decompressor()
        json = decompressor.decompress(payload[1:], MAX_JSON_BYTES + 1)
        if len(json) > MAX_JSON_BYTES:
            raise TooLargeError(f"the message is larger than {MAX_JSON_BYTES:,} bytes when decompressed")
        message = model.model_validate_json(json)
        if isinstance(message, Batch) and decompressor.unused_data:
            bits = BitReader(decompressor.unused_data, MAX_COLUMN_VALUES)
            return message.model_copy(update={"parts": [read_columns(bits, part) for part in message.parts]})
        return message
    except (OSError, zlib.error) as error:
        raise InvalidError(f"the message cannot be decompressed: {error}") from error
    except ValidationError as error:
        raise InvalidError(first_problem(error)) from error
    except ValueError as error:
        raise InvalidError(str(error)) from error


def receipt_for(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:16]

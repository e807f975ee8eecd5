"""Paths to bytes: folders, archives, compression and the limit on size."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from prefdb.errors import PrefdbError
from prefdb.readers.options import Reading, Skipped

MAX_BYTES = 2**31
MAX_NESTING = 4
SPOOLED_BYTES = 2**28

_DATA_NAME = re.compile(
    r"\.(csv|tsv|txt|parquet|pq|(geo)?jsonl?|gpkg|shp|fgb|gpx|km[lz]|tcx|fit|zip|tar|tgz|gz|bz2|xz|zst)$", re.I
)
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
    rb"\(\xb5/\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


class NothingToRead(PrefdbError):
    """A sound file that holds something else. Among others in a folder, it is passed over."""


@dataclass
class File:
    name: str
    data: bytes
    named: bool = True  # by the user, rather than found in a folder or an archive
    path: Path | None = None  # where `data` lies as it is


@contextmanager
def failing_as(message: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's errors into one for users. `{}` at the end of `message` takes the library's words."""
    try:
        yield
    except errors as error:
        cause = str(error).strip().split("\n")[0][:200]
        raise PrefdbError(cause.join(message.rsplit("{}", 1))) from error


def damaged(name: str, *errors: type[Exception]) -> Any:
    return failing_as(f"{name} is damaged or cut short ({{}}). Copy or export it again.", *errors)


def gather(name: str, chunks: Iterable[Any]) -> bytes:
    """The chunks joined, unless they pass the limit. Much data waits in a nameless file, so refusing is cheap."""
    with tempfile.SpooledTemporaryFile(SPOOLED_BYTES) as data:
        for chunk in chunks:
            data.write(chunk)
            check_size(name, data.tell())
        data.seek(0)
        return data.read()


def open_files(paths: Iterable[Path], reading: Reading) -> Iterator[File]:
    """Each file at or under `paths`, decompressed, one at a time."""
    for path in map(Path, paths):
        if not path.exists():
            raise PrefdbError(f"{path} does not exist. Check the path.")
        found = [path]
        if path.is_dir():
            found = sorted(p for p in path.rglob("*") if p.is_file() and _wanted(path, p.relative_to(path), reading))
        for each in found:
            with failing_as(f"{each} cannot be read ({{}}). Check its permissions.", OSError):
                check_size(str(each), size := each.stat().st_size)
                with each.open("rb") as stream:  # a pipe has no size
                    file = File(str(each), stream.read() if size else _read(str(each), stream), each == path, each)
            yield from _unpack(file, reading, 0)


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise PrefdbError(f"{name} holds over {MAX_BYTES / 2**30:g} GiB uncompressed. Split it into parts.")


def _read(name: str, stream: Any) -> bytes:
    return gather(name, iter(lambda: stream.read(2**22), b""))


def _wanted(parent: object, member: PurePath, reading: Reading) -> bool:
    if any(part.startswith((".", "__MACOSX")) for part in member.parts):
        return False
    if not (wanted := bool(_DATA_NAME.search(member.name))):
        reading.skipped.append(Skipped(f"{parent}/{member}", 0, "not a data file"))
    return wanted


def _unpack(file: File, reading: Reading, depth: int) -> Iterator[File]:
    name, data = file.name, file.data
    if depth > MAX_NESTING:
        raise PrefdbError(f"{name} is packed over {MAX_NESTING} levels deep. Unpack it first.")
    if not data or data.isspace():
        raise PrefdbError(f"{name} is empty. Export it again.")
    decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if re.match(magic, data)), None)
    with damaged(name, *_DAMAGE):
        if decompress:
            inner = File(name, _read(name, decompress(io.BytesIO(data))), file.named)
            yield from _unpack(inner, reading, depth + 1)
        elif data.startswith(b"PK\x03\x04") or data[257:262] == b"ustar":
            for member, stream in _members(file):
                if _wanted(name, PurePath(member), reading):
                    inner = File(f"{name}/{member}", _read(name, stream), named=False)
                    yield from _unpack(inner, reading, depth + 1)
        else:
            yield file


def _members(archive: File) -> Iterator[tuple[str, Any]]:
    if archive.data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(archive.data)) as zipped:
            if "[Content_Types].xml" in zipped.namelist() or "mimetype" in zipped.namelist():
                raise PrefdbError(f"{archive.name} is a workbook or a document. Save it as CSV.")
            yield from ((m.filename, zipped.open(m)) for m in zipped.infolist() if not m.is_dir())
    else:
        with tarfile.open(fileobj=io.BytesIO(archive.data)) as tar:
            yield from ((m.name, tar.extractfile(m)) for m in tar if m.isfile())

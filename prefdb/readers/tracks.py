"""Trips and tracks from files, folders and queries."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prefdb.errors import PrefdbError
from prefdb.readers import queries
from prefdb.readers.columns import TRACKS
from prefdb.readers.devices import load_device_file
from prefdb.readers.files import NothingToRead, open_files
from prefdb.readers.layouts import read_layout
from prefdb.readers.options import Reading, ReadOptions, Skipped
from prefdb.readers.table import Floats, Table, load_table

MAX_FIXES = 10_000_000


@dataclass
class Track:
    """The fixes of one trip or, where the source has no trip ids, of one driver."""

    external_id: str | None
    driver: str | None
    lon: Floats
    lat: Floats
    time: Floats  # Unix seconds in order, NaN where unknown
    edges: list[str] | None = None  # of a route already matched: no fixes, and `time` is the start if known
    key: bytes = b""  # 16 bytes, equal when the same trip is read again
    by_fix: bool = False  # from a row per fix, so another export may hold more of it


def read_tracks(paths: Sequence[Path], options: ReadOptions, reading: Reading) -> Iterator[Track]:
    """The tracks in files and folders, one file in memory at a time. Any file may raise `PrefdbError`."""
    passed_over, read_any = None, False
    for file in open_files(paths, reading):
        try:
            table = load_device_file(file, options, reading) or load_table(file, TRACKS, options, reading)
            tracks = _tracks(table)
        except NothingToRead as error:
            if file.named:
                raise
            passed_over = passed_over or error
            reading.skipped.append(Skipped(file.name, 0, "no tracks in the file"))
        else:
            read_any = True
            yield from tracks
    if not read_any:
        raise passed_over or PrefdbError(f"{', '.join(map(str, paths))} holds no track files. Check the path.")


def read_query(url: str, table_or_query: str, options: ReadOptions, reading: Reading) -> Iterator[Track]:
    """The tracks in a table or a query."""
    table = load_table(queries.export(url, table_or_query), TRACKS, options, reading)
    table.source.format = "SQL"
    return iter(_tracks(table))


def _tracks(table: Table) -> list[Track]:
    layout, tracks = read_layout(table), []
    for i, (start, end) in enumerate(zip(layout.first[:-1], layout.first[1:], strict=True)):
        if end - start > MAX_FIXES:
            raise PrefdbError(
                f"{table.source.name} has a track of {end - start:,} fixes; the limit is {MAX_FIXES:,}. "
                "Split the file, or name its trips with --column trip_id=NAME."
            )
        driver, time = table.options.driver or layout.drivers[i], layout.time[start:end]
        if layout.edges:
            tracks.append(Track(layout.ids[i], driver, np.empty(0), np.empty(0), time[time >= 0], layout.edges[i]))
        else:
            tracks.append(
                Track(layout.ids[i], driver, layout.lon[start:end], layout.lat[start:end], time, by_fix=layout.by_fix)
            )
    _set_keys(tracks)
    return tracks


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()[:16]


def _set_keys(tracks: list[Track]) -> None:
    """Key the tracks of one source by what they hold, so that spelling, format and row order do not matter.

    Two trips with no time can take the same route. Repeats are then numbered, and with no id either, a trip
    is known by the others it came with.
    """
    starts = [np.fmin.reduce(track.time, initial=np.nan) for track in tracks]
    for track, start in zip(tracks, starts, strict=True):
        labels = repr((track.external_id, track.driver, track.edges, f"{start:.3f}")).encode()
        track.key = _digest(labels, np.rint(np.append(track.lon, track.lat) * 1e7).astype("<i4").tobytes())
    source, seen = _digest(*sorted(track.key for track in tracks)), Counter[bytes]()
    for track, start in zip(tracks, starts, strict=True):
        if np.isnan(start):
            seen[track.key] += 1
            track.key = _digest(track.key, b"%d" % seen[track.key], b"" if track.external_id else source)

"""GPX, KML, TCX and FIT files as tables with a row per fix."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import pandas as pd

from prefdb.readers.files import File, NothingToRead, damaged
from prefdb.readers.options import Reading, ReadOptions, Source
from prefdb.readers.table import Table

# A track's name and its fixes, each as longitude, latitude and time.
Recording = tuple[str | None, list[tuple[Any, Any, Any]]]

_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<\0?[?!a-zA-Z]")


def load_device_file(file: File, options: ReadOptions, reading: Reading) -> Table | None:
    """The fixes of a device's file, whose column `track` numbers its tracks; None for any other file."""
    if file.data[8:12] == b".FIT":
        kind, recordings = "FIT", [_fit(file)]
    elif _XML.match(file.data):
        with damaged(file.name, ElementTree.ParseError, ValueError, LookupError):
            root = ElementTree.fromstring(file.data.lstrip())
        for element in root.iter():  # namespaces vary with version and writer, and plain tags are found faster
            element.tag = element.tag.rpartition("}")[2]
        if root.tag not in _XML_FORMATS:
            raise NothingToRead(f"{file.name} is <{root.tag}> markup, not GPX, KML or TCX. Export it as GPX.")
        kind, read = _XML_FORMATS[root.tag]
        recordings = list(read(root))
    else:
        return None
    rows = [
        (number, (name and name.strip()) or None, lon, lat, (time and time.strip()) or None)
        for number, (name, fixes) in enumerate(recordings)
        for lon, lat, time in fixes
    ]
    if not rows:
        file.named = False  # sound, so no reason to refuse the files given with it
        raise NothingToRead(f"{file.name} has no track or route points. Export a recorded track, not waypoints.")
    frame = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), ["track", "trip_id", "lon", "lat", "time"])
    frame = frame.astype(dict.fromkeys(frame.columns[1:], "str"))
    return Table(frame, Source(file.name, kind), options, reading)


def _gpx(root: Element) -> Iterator[Recording]:
    """Tracks; routes are plans, read only where nothing was recorded."""
    line, point = ("rte", "rtept") if root.find(".//trkpt") is None else ("trk", "trkpt")
    for track in root.iter(line):
        yield (track.findtext("name"), [(p.get("lon"), p.get("lat"), p.findtext("time")) for p in track.iter(point)])


def _kml(root: Element) -> Iterator[Recording]:
    for placemark in root.iter("Placemark"):
        fixes: list[tuple[Any, Any, Any]] = []
        for track in placemark.iter("Track"):
            times = iter([when.text for when in track.findall("when")])
            fixes += [(*_pair((c.text or "").split()), next(times, None)) for c in track.findall("coord")]
        for line in [] if fixes else placemark.iter("LineString"):
            points = re.sub(r"\s*,\s*", ",", line.findtext("coordinates", "")).split()
            fixes += [(*_pair(point.split(",")), None) for point in points]
        yield placemark.findtext("name"), fixes


def _pair(values: list[str]) -> tuple[str | None, str | None]:
    return (values[0], values[1]) if len(values) > 1 else (None, None)


def _tcx(root: Element) -> Iterator[Recording]:
    paths = ("Position/LongitudeDegrees", "Position/LatitudeDegrees", "Time")
    for track in [*root.iter("Activity"), *root.iter("Course")]:
        fixes: list[Any] = [tuple(map(point.findtext, paths)) for point in track.iter("Trackpoint")]
        yield track.findtext("Id") or track.findtext("Name"), fixes


def _fit(file: File) -> Recording:
    import fitdecode

    fixes = []
    with (
        damaged(file.name, fitdecode.FitError),
        fitdecode.FitReader(
            file.data, check_crc=fitdecode.CrcCheck.RAISE, error_handling=fitdecode.ErrorHandling.IGNORE
        ) as frames,
    ):
        for frame in frames:
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                lon, lat, time = (
                    frame.get_value(f, fallback=None) for f in ("position_long", "position_lat", "timestamp")
                )
                fixes.append((lon and lon * 180 / 2**31, lat and lat * 180 / 2**31, time and str(time)))
    return None, fixes


_XML_FORMATS = {"gpx": ("GPX", _gpx), "kml": ("KML", _kml), "TrainingCenterDatabase": ("TCX", _tcx)}

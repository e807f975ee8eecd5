"""How to read a source, and the record of how it was read. Imports nothing heavy."""

import codecs
import functools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import click


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave unsaid. `timezone` and `bounds` come from the map, the rest from the user."""

    timezone: str = "UTC"
    columns: Mapping[str, str] = field(default_factory=dict)
    driver: str | None = None
    file_timezone: str | None = None
    date_order: str | None = None
    time_unit: str | None = None
    coordinate_order: str | None = None
    crs: str | None = None
    fix_interval: float | None = None
    units: str | None = None
    layer: str | None = None
    encoding: str | None = None
    bounds: tuple[float, float, float, float] | None = None


class Skipped(NamedTuple):
    """A row left out. Rows count from 1 as a spreadsheet shows them; 0 stands for the whole source."""

    source: str
    row: int
    reason: str


@dataclass
class Source:
    """How one file or query was understood."""

    name: str
    format: str
    columns: dict[str, str] = field(default_factory=dict)  # role -> the user's column
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Reading:
    """Filled in while sources are read."""

    sources: list[Source] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def skipped_counts(self) -> dict[str, int]:
        return dict(Counter(row.reason for row in self.skipped))

    def describe(self) -> str:
        """The account that --dry-run prints."""
        lines = []
        for source in self.sources:
            lines.append(f"{source.name}: {source.format}")
            lines += [f"  {role} = {column}" for role, column in source.columns.items()]
            lines += [f"  {note}" for note in source.notes]
            if source.ignored:
                more = ", ..." if len(source.ignored) > 12 else ""
                lines.append(f"  not used: {', '.join(source.ignored[:12])}{more}")
        first = {row.reason: row for row in reversed(self.skipped)}
        for reason, count in self.skipped_counts().items():
            name, row, _ = first[reason]
            lines.append(f"skipped {count}: {reason} (first: {name}{f', row {row}' if row else ''})")
        return "\n".join(lines)


def _columns(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write ROLE=NAME, as in --column driver=Plate")
    return {role.strip().lower(): name for role, name in (pair.split("=", 1) for pair in pairs)}


def _zone(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        return name and ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a zone such as Europe/Lisbon or UTC") from None


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding such as cp1251 or gbk") from None


_OPTIONS = [
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=_columns,
        help="The column that has a role; no NAME for none. Repeatable.",
    ),
    click.option("--driver", metavar="ID", help="The driver of every trip."),
    click.option(
        "--timezone",
        "file_timezone",
        metavar="ZONE",
        callback=_zone,
        help="Zone of times that carry none.  [default: the map's]",
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/03."),
    click.option(
        "--time-unit",
        type=click.Choice(["s", "ms", "us", "ns", "days"]),
        help="Unit of numeric times; days are spreadsheet dates.",
    ),
    click.option(
        "--coordinate-order",
        type=click.Choice(["lonlat", "latlon"]),
        help="latlon swaps the coordinates; lonlat confirms them.",
    ),
    click.option("--crs", metavar="EPSG:N", help="Coordinate system.  [default: the file's, or EPSG:4326]"),
    click.option(
        "--fix-interval",
        type=click.FloatRange(0, 86400, min_open=True),
        metavar="SECONDS",
        help="Time between a line's points.  [default: 15 for a JSON polyline]",
    ),
    click.option("--units", type=click.Choice(["metric", "imperial"]), help="For columns that name no unit."),
    click.option("--layer", metavar="NAME", help="The layer of a GeoPackage that has several."),
    click.option(
        "--encoding", metavar="NAME", callback=_encoding, help="For text that is not Unicode or Windows-1252."
    ),
]


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command the reading options, passed to it as one `options` keyword."""

    @functools.wraps(command)
    def with_options(*args: Any, **kwargs: Any) -> Any:
        given = {f.name: kwargs.pop(f.name) for f in fields(ReadOptions) if f.name in kwargs}
        return command(*args, options=ReadOptions(**given), **kwargs)

    for option in reversed(_OPTIONS):
        option(with_options)
    return with_options

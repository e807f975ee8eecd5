"""Which column means what: the usual names of every role, and how a header is matched with them."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from prefdb.errors import PrefdbError


@dataclass(frozen=True)
class Schema:
    """The roles of one kind of table.

    `roles` gives each role's usual names as space-separated patterns, best first, which are matched with
    `plain_name`. A table needs all the roles of at least one entry of `needs`.
    """

    roles: Mapping[str, str]
    needs: Sequence[Collection[str]]

    def satisfied(self, found: Collection[str]) -> bool:
        return any(all(role in found for role in roles) for roles in self.needs)

    def match(self, header: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
        """Role -> position in `header`. What the user `named` comes first; an empty name drops the role."""
        if unknown := sorted(named.keys() - self.roles.keys()):
            raise PrefdbError(f"--column: {unknown[0]!r} is not a role. Use one of: {', '.join(self.roles)}.")
        found = {}
        for role, name in named.items():
            same = [i for i, column in enumerate(header) if _fold(column) == _fold(name)]
            if name and same:
                found[role] = min(same, key=lambda i: header[i] != name)
        names = [plain_name(column) for column in header]
        for role, patterns in self.roles.items():
            free = [] if role in named else [i for i in range(len(names)) if i not in found.values()]
            for pattern in [plain_name(role), *patterns.split()]:
                if matches := [i for i in free if re.fullmatch(pattern, names[i])]:
                    found[role] = matches[0]
                    break
        return found


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def plain_name(column: str) -> str:
    """Lower-case letters and digits, less a unit in brackets: "GPS Lat. (°)" gives "gpslat"."""
    return re.sub(r"(?<=.)[(\[].*|[\W_]", "", _fold(column))


def unit_of(column: str, units: Collection[str]) -> str | None:
    """The one of `units` that a column's name ends with, as in `speed_mph`, `tempF` or `Rain (mm)`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[°º]", " ", column).lower().replace("/", "")
    last = re.findall(r"[a-z]+", spaced)[-1:]
    return last[0] if last and last[0] in units else None


_ID = "(id|no|nr|num|number|name|code|key|uuid)?"
_OF_FIX = "(gps|position|pos|location|loc|point|fix|geo|wgs84|vehicle|decimal)?"
_DEGREES = "(deg|degrees|dd|wgs84|e7)?"
_WHEN = "(time|timestamp|datetime|at|ts)"
_CLOCK = "(utc|gmt|local|iso|unix|epoch)?(s|ms|sec|seconds|millis)?"
_TIME = (
    f"(timestamp|datetime|time){_CLOCK} "
    f"(gps|utc|local|unix|epoch|event|fix|device|position|location|recorded|observation|valid){_WHEN}{_CLOCK} "
    f"(start|started|departure|depart|pickup|tripstart){_WHEN}{_CLOCK} (ts|t|dt|epoch|unix|utc|when){_CLOCK}"
)
_DATE = "(gps|utc|local|start|trip)?date(utc|local)? day"
GEOMETRY = "(the|wkb)?geom(etry)?(wkt|wkb)? e?wk[tb](geom(etry)?)? (encoded)?polyline[56]? linestring geojson"

TRACKS = Schema(
    {
        "trip_id": f"(trip|track|trajectory|traj|trace|journey|ride|tour){_ID} "
        "(order|route|session|activity|shape)id trackfid",
        "driver": f"driver{_ID} (user|person|rider|courier|athlete){_ID} "
        f"(taxi|vehicle|veh|car|truck|van|bus|cab){_ID} (device|unit|asset|tracker)(id|name) "
        f"(licen[cs]e|number)?plate{_ID} registration vin imei device",
        "time": _TIME + " createdat start departure",
        "date": _DATE,
        "lon": f"{_OF_FIX}(longitude|lon|lng|long){_DEGREES} {_OF_FIX}x(coord(inate)?)? easting",
        "lat": f"{_OF_FIX}(latitude|lat){_DEGREES} {_OF_FIX}y(coord(inate)?)? northing",
        "geom": GEOMETRY + " coordinates coords",
        "edges": "edgeids path",
        "times": "coordtimes timestamps",
        "end_time": f"(end|ended|finish|finished|arrival|dropoff|tripend){_WHEN}{_CLOCK} end arrival",
        "duration_s": "(trip)?(duration|traveltime)(s|secs?|seconds|ms|mins?|minutes|h|hours)?",
        "sequence": "(point|fix|shapept)?(seq|sequence)(no|id)? (point|fix)(index|order|no)",
        "id": "name",
    },
    needs=[("lon", "lat"), ("geom",), ("edges",)],
)

_DEGREE = "(deg|degrees)?(c|f|k|celsius|fahrenheit|kelvin)?"
_TEMPERATURE = "(air)?temp(erature)?(2m)?"
_DEPTH = "(sum|total|amount)?(mm|cm|in|inch|inches)?"
_WEATHER_VALUES = {
    "temperature_c": f"hourlydrybulbtemperature (mean|avg|average)?{_TEMPERATURE}(mean|avg)?{_DEGREE} tavg tmpf",
    "temperature_min": f"(min(imum)?{_TEMPERATURE}|{_TEMPERATURE}min|tmin){_DEGREE}",
    "temperature_max": f"(max(imum)?{_TEMPERATURE}|{_TEMPERATURE}max|tmax){_DEGREE}",
    "precipitation_mm": f"hourlyprecipitation (total)?(precipitation|precip|prcp){_DEPTH} rain(fall)?{_DEPTH}",
    "snowfall": f"snowfall{_DEPTH}",
    "weather": "hourlypresentweathertype (weather|wmo)code (weather)?(conditions?|main|description|type) wxcodes",
    "daily_temperature": "dailyaveragedrybulbtemperature",
    "daily_precipitation": "",
    "daily_weather": "",
}
WEATHER = Schema(
    {
        "time": _TIME + " valid hour",
        "date": _DATE,
        **_WEATHER_VALUES,
        "report_type": "",
        "lcd_pressure": "hourlystationpressure dailyaveragestationpressure",
        "lcd_report": "rem",
    },
    needs=[(when, value) for when in ("time", "date") for value in _WEATHER_VALUES],
)

SPEEDS = Schema(
    {
        "osm_way_id": "(osm)?way(id)? osmid",
        "geom": GEOMETRY,
        "time_of_day": "time tod (interval|slot)start starttime timestamp",
        "interval": "(time)?(interval|slot|bin)(id|index)? quarter(hour)?",
        "hour": "hourofday",
        "speed_kmh": "(mean|avg|average|median)?speed(kmh|kph|kmph|mph|ms|mps)?(mean|avg|p50)? kmh kph mph",
        "direction": "dir",
    },
    needs=[
        (road, when, "speed_kmh") for road in ("osm_way_id", "geom") for when in ("time_of_day", "interval", "hour")
    ],
)

"""How fast a car goes on a road, by its OpenStreetMap tags. All speeds are km/h."""

import re
from collections.abc import Mapping

CLASS_SPEED = {
    "motorway": 100,
    "motorway_link": 60,
    "trunk": 80,
    "trunk_link": 50,
    "primary": 60,
    "primary_link": 40,
    "secondary": 50,
    "secondary_link": 35,
    "tertiary": 40,
    "tertiary_link": 30,
    "unclassified": 30,
    "residential": 25,
    "road": 25,
    "service": 15,
    "track": 15,
    "living_street": 10,
    "pedestrian": 10,
    "ferry": 10,
}
SURFACE_CAP = {
    **dict.fromkeys(["compacted", "fine_gravel", "paving_stones"], 50),
    **dict.fromkeys(["unpaved", "gravel", "pebblestone", "sett", "bricks", "wood"], 30),
    **dict.fromkeys(["cobblestone", "cobblestone:flattened", "unhewn_cobblestone"], 25),
    **dict.fromkeys(["dirt", "earth", "ground", "grass", "grass_paver", "clay", "rock"], 20),
    **dict.fromkeys(["sand", "mud"], 10),
}
MPH = 1.609344
UNITS = {"": 1, "km/h": 1, "kmh": 1, "kph": 1, "mph": MPH, "knots": 1.852}
# A country's own entry comes before the general one.
NAMED_LIMITS = {
    "none": 130,
    "walk": 6,
    "living_street": 10,
    "bicycle_road": 30,
    "urban": 50,
    "rural": 90,
    "trunk": 100,
    "motorway": 130,
    "nsl_restricted": 30 * MPH,
    "nsl_single": 60 * MPH,
    "nsl_dual": 70 * MPH,
    **dict.fromkeys(["gb:urban", "uk:urban"], 30 * MPH),
    **dict.fromkeys(["gb:rural", "uk:rural"], 60 * MPH),
    **dict.fromkeys(["gb:motorway", "uk:motorway"], 70 * MPH),
    **dict.fromkeys(["ru:urban", "by:urban"], 60),
    **dict.fromkeys(["at:rural", "de:rural"], 100),
    **dict.fromkeys([f"{land}:rural" for land in ("ch", "dk", "fi", "fr", "li", "nl", "no")], 80),
    **dict.fromkeys([f"{land}:motorway" for land in ("be", "ch", "es", "fi", "pt")], 120),
}


def parse_limit(text: str) -> float | None:
    """A `maxspeed` value, the lowest of a list, or None if it cannot be read."""
    limits = [_one_limit(part.strip()) for part in re.split(r"[;|]", text.lower())]
    return min((limit for limit in limits if limit and 1 <= limit <= 300), default=None)


def _one_limit(text: str) -> float | None:
    if (number := re.fullmatch(r"(\d+(?:\.\d+)?) *(\D*)", text)) and number[2] in UNITS:
        return float(number[1]) * UNITS[number[2]]
    if zone := re.fullmatch(r"([a-z-]+):(?:zone:?)?(\d+)", text):
        return float(zone[2]) * (MPH if zone[1] in ("gb", "uk", "us") else 1)
    return NAMED_LIMITS.get(text) or NAMED_LIMITS.get(text.partition(":")[2])


def speed(tags: Mapping[str, str], road_class: str, direction: str) -> tuple[float, bool]:
    """The speed in one direction, and whether it had a `maxspeed` that could not be read."""
    text = tags.get(f"maxspeed:{direction}") or tags.get("maxspeed")
    limit = parse_limit(text) if text else None
    kmh = limit or CLASS_SPEED.get(road_class, CLASS_SPEED["road"])
    return min(kmh, SURFACE_CAP.get(tags.get("surface", ""), kmh)), bool(text) and not limit


def parse_duration(text: str) -> float | None:
    """Seconds in a ferry's `duration`: minutes, h:mm, h:mm:ss or ISO 8601."""
    for pattern in (r"()(\d+(?:\.\d+)?)()", r"(\d+):(\d\d)(?::(\d\d))?", r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?"):
        if match := re.fullmatch(pattern, text.strip()):
            hours, minutes, seconds = (float(part or 0) for part in match.groups())
            return 3600 * hours + 60 * minutes + seconds or None
    return None

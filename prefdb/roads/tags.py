"""What OpenStreetMap tags mean for a car."""

import json
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

from prefdb.roads.speeds import CLASS_SPEED, parse_duration, speed

Tags = Mapping[str, str]


class Access(IntEnum):
    OPEN = 0
    RESTRICTED = 1
    CLOSED = 2


# From the most specific to the least.
VEHICLES = ("motorcar", "motor_vehicle", "vehicle")
ACCESS_KEYS = (*VEHICLES, "access")
ACCESS = {
    **dict.fromkeys(["yes", "permissive", "designated", "official", "public", "discouraged"], Access.OPEN),
    **dict.fromkeys(["private", "destination", "delivery", "customers", "permit", "residents"], Access.RESTRICTED),
    **dict.fromkeys(["no", "agricultural", "forestry", "emergency", "military", "psv", "bus", "taxi"], Access.CLOSED),
}
# Classes that are closed unless one of these keys opens them.
OPENED_BY = {"track": VEHICLES[:2], "pedestrian": VEHICLES[:2], "ferry": VEHICLES}
ONEWAY_KEYS = (*(f"oneway:{vehicle}" for vehicle in VEHICLES), "oneway")
DIRECTIONS = ("forward", "backward")
ONEWAY = {
    **dict.fromkeys(["yes", "1", "true"], ("forward",)),
    **dict.fromkeys(["-1", "reverse"], ("backward",)),
    **dict.fromkeys(["no", "0", "false", "alternating"], DIRECTIONS),
    "reversible": (),
}
KEPT_TAGS = ("toll", "lit", "surface", "maxspeed", "service", "ref")
# Every key that `read_way` looks at: ways that agree on these are read once.
WAY_KEYS = frozenset(
    [
        *(key + side for key in (*ACCESS_KEYS, "maxspeed", "lanes") for side in ("", ":forward", ":backward")),
        *ONEWAY_KEYS,
        *KEPT_TAGS,
        *("highway", "route", "area", "construction", "proposed", "impassable", "smoothness"),
        *("junction", "bridge", "tunnel", "duration", "traffic_calming"),
    ]
)
NODE_KEYS = ("barrier", "highway", "railway", "traffic_calming", "crossing", "crossing:signals")
GATES = {"gate", "lift_gate", "swing_gate", "sliding_gate", "bump_gate", "toll_booth", "border_control"}
NO_HINDRANCE = {"no", "cattle_grid", "kerb", "entrance", "sally_port", "height_restrictor", "arch"}


class Side(NamedTuple):
    """One direction of a way. All but the first are columns of `arc`."""

    speed_kmh: float
    road_class: str
    lanes: int | None
    roundabout: bool
    restricted: bool
    ferry: bool
    bridge: bool
    tunnel: bool
    tags: str


class Way(NamedTuple):
    forward: Side | None
    backward: Side | None
    duration_s: float | None
    calmed: bool
    unread_maxspeed: bool


class Node(NamedTuple):
    access: Access
    obstacle_forward: bool
    obstacle_backward: bool
    signal_forward: bool
    signal_backward: bool


def read_way(tags: Tags) -> Way | str:
    """How cars may use a way, or the reason why they may not."""
    road_class = tags.get("highway", "")
    if tags.get("route") in ("ferry", "shuttle_train") and road_class not in CLASS_SPEED:
        road_class = "ferry"
    if reason := _not_a_road(tags, road_class):
        return reason
    directions = _directions(tags, road_class)
    if not directions:
        return "reversible one-way"
    keys = OPENED_BY.get(road_class, ACCESS_KEYS)
    default = Access.CLOSED if road_class in OPENED_BY else Access.OPEN
    access = {side: _access(tags, (k for key in keys for k in (f"{key}:{side}", key)), default) for side in directions}
    if min(access.values()) == Access.CLOSED:
        return "not a road for cars" if road_class in OPENED_BY else "closed to cars"
    speeds = {side: speed(tags, road_class, side) for side in directions if access[side] != Access.CLOSED}
    sides = {
        side: describe(tags, road_class, kmh, _lanes(tags, side, len(directions)), access[side])
        for side, (kmh, _) in speeds.items()
    }
    return Way(
        sides.get("forward"),
        sides.get("backward"),
        duration_s=parse_duration(tags.get("duration", "")) if road_class == "ferry" else None,
        calmed=_is_set(tags, "traffic_calming"),
        unread_maxspeed=any(unread for _, unread in speeds.values()),
    )


def describe(tags: Tags, road_class: str, kmh: float, lanes: int | None, access: Access) -> Side:
    return Side(
        kmh,
        road_class,
        lanes,
        roundabout=_is_roundabout(tags),
        restricted=access == Access.RESTRICTED,
        ferry=road_class == "ferry",
        bridge=_is_set(tags, "bridge"),
        tunnel=_is_set(tags, "tunnel"),
        tags=json.dumps({key: tags[key] for key in KEPT_TAGS if key in tags}),
    )


def read_node(tags: Tags) -> Node:
    """What a car meets at a node. Forward and backward are along the way's drawing."""
    barrier, highway = tags.get("barrier", "no"), tags.get("highway")
    access = Access.OPEN
    if barrier != "no":
        passable = (barrier in GATES or barrier in NO_HINDRANCE) and tags.get("locked") != "yes"
        access = _access(tags, ACCESS_KEYS, Access.OPEN if passable else Access.CLOSED)
    obstacle = (
        (barrier not in NO_HINDRANCE and access != Access.CLOSED)
        or _is_set(tags, "traffic_calming")
        or tags.get("railway") == "level_crossing"
    )
    sign = highway in ("stop", "give_way")
    signal = "traffic_signals" in (highway, tags.get("crossing")) or tags.get("crossing:signals") == "yes"
    facing = tags.get("traffic_signals:direction") or tags.get("stop:direction") or tags.get("direction")
    forward, backward = facing != "backward", facing != "forward"
    return Node(
        access, obstacle or (sign and forward), obstacle or (sign and backward), signal and forward, signal and backward
    )


def _not_a_road(tags: Tags, road_class: str) -> str | None:
    if road_class in ("construction", "proposed"):
        return "under construction or proposed"
    if road_class not in CLASS_SPEED:
        return "not a road for cars"
    if tags.get("construction", "no") not in ("no", "minor", "widening") or tags.get("proposed") == "yes":
        return "under construction or proposed"
    if tags.get("area") == "yes":
        return "an area"
    if tags.get("impassable") == "yes" or tags.get("smoothness") == "impassable":
        return "impassable"
    return None


def _directions(tags: Tags, road_class: str) -> tuple[str, ...]:
    for key in ONEWAY_KEYS:
        if tags.get(key) in ONEWAY:
            return ONEWAY[tags[key]]
    return ("forward",) if road_class == "motorway" or _is_roundabout(tags) else DIRECTIONS


def _access(tags: Tags, keys: Iterable[str], default: Access) -> Access:
    """The most open value of the first key that has a known one."""
    for key in keys:
        values = (value.strip() for value in tags.get(key, "").split(";"))
        if known := [ACCESS[value] for value in values if value in ACCESS]:
            return min(known)
    return default


def _lanes(tags: Tags, direction: str, directions: int) -> int | None:
    """Lanes in one direction; `lanes` counts both."""
    for key, shared_by in ((f"lanes:{direction}", 1), ("lanes", directions)):
        if (text := tags.get(key, "")).isdecimal() and len(text) <= 2:
            return max(1, int(text) // shared_by)
    return None


def _is_roundabout(tags: Tags) -> bool:
    return tags.get("junction") in ("roundabout", "circular")


def _is_set(tags: Tags, key: str) -> bool:
    return tags.get(key, "no") not in ("no", "false", "0")

"""The report's numbers, all from fleet-level views or counts."""

from itertools import groupby
from typing import Any

from prefdb.database import Connection, rows, value
from prefdb.network import GENERATED_TOWN

ROADS_LISTED = 8
BINS = 24

_MAP = """
    SELECT source, is_demo, made_up, NOT made_up AND EXISTS (SELECT FROM arc WHERE osm_way_id > 0) AS from_osm
    FROM map, LATERAL (SELECT is_demo AND source = %s) town (made_up)"""
_OVERVIEW = """
    SELECT count(*) AS trips, count(*) FILTER (WHERE status = 'matched') AS matched, count(DISTINCT driver) FILTER (WHERE status = 'matched') AS drivers,
           coalesce(sum(length_m) FILTER (WHERE status = 'matched'), 0) / 1000 AS km,
           min(local_time) AS first, max(local_time) AS last, (TABLE _crowd) AS crowd,
           EXISTS (SELECT FROM trip WHERE simulated AND status = 'matched')
               AND NOT EXISTS (SELECT FROM trip WHERE NOT simulated AND status = 'matched') AS simulated
    FROM _trip"""
_NAMED_ROADS = """
    SELECT verdict, name, sum(length_m) / 1000 AS km, sum(multiplier * length_m) / sum(length_m) - 1 AS change
    FROM road_preference WHERE name IS NOT NULL AND length_m > 0 GROUP BY verdict, name
    ORDER BY abs(sum(extra_s)) DESC, name"""
_BUSIEST = """
    SELECT name, max(trips) AS trips, sum(trips * length_m) / 1000 AS km
    FROM road_usage WHERE name IS NOT NULL GROUP BY name ORDER BY km DESC, name LIMIT %s"""
_MONTHS = """
    SELECT to_char(month, 'Mon YYYY') AS name, coalesce(sum(trips) FILTER (WHERE status = 'matched'), 0)::int AS used,
           coalesce(sum(trips) FILTER (WHERE status <> 'matched'), 0)::int AS unused
    FROM (SELECT generate_series(greatest(min(month), max(month) - interval '59 months'), max(month), '1 month')::date
          FROM trips_by_month) calendar (month)
    LEFT JOIN trips_by_month USING (month) GROUP BY month ORDER BY month"""
_VALIDATION = """
    SELECT key, value::float8 FROM model JOIN _published ON id = model_id, jsonb_each_text(scores->'validation')
    ORDER BY 2, 1"""
_HOURS = """
    SELECT weather, hour, cluster, name, trips, speed_kmh
    FROM (SELECT weather, hour, (array_agg(cluster ORDER BY trips DESC, cluster))[1] AS cluster,
                 (array_agg(cluster_name ORDER BY trips DESC, cluster))[1] AS name, sum(trips) AS trips,
                 sum(speed_kmh * trips) / sum(trips) AS speed_kmh
          FROM preference_by_context GROUP BY weather, hour) cell ORDER BY weather, hour"""


def gather(conn: Connection) -> dict[str, Any]:
    model = _first(rows(conn, "SELECT * FROM model_history WHERE published AND area IS NULL"))
    named = rows(conn, _NAMED_ROADS)
    return {
        "map": _first(rows(conn, _MAP, GENERATED_TOWN)),
        "overview": rows(conn, _OVERVIEW)[0],
        "model": model,
        "scorecard": {row["method"]: row for row in rows(conn, "SELECT * FROM scorecard")},
        "clusters": rows(conn, "SELECT * FROM cluster_profile"),
        "weights": _grouped(rows(conn, "SELECT * FROM cluster_weight"), "cluster"),
        "hours": _grouped(rows(conn, _HOURS), "weather"),
        "curve": rows(
            conn, "SELECT * FROM training_curve WHERE model_id = %s ORDER BY position", model and model["model_id"]
        ),
        "validation": conn.execute(_VALIDATION).fetchall(),
        "verdicts": {
            verdict: [row for row in named if row["verdict"] == verdict][:ROADS_LISTED]
            for verdict in ("favoured", "shunned")
        },
        "busiest": rows(conn, _BUSIEST, ROADS_LISTED),
        "months": rows(conn, _MONTHS),
        "statuses": rows(conn, "SELECT status, sum(trips) AS trips FROM trips_by_month GROUP BY 1 ORDER BY 2 DESC, 1"),
        "lengths": _histogram(conn, "length_m / 1000", 0.5),
        "durations": _histogram(conn, "duration_s / 60", 3),
    }


def _histogram(conn: Connection, measure: str, least: float) -> dict[str, Any]:
    """Trips by a measure, in bins that `least`, below which a trip is not used, does not cut if it can be helped."""
    most = value(conn, f"SELECT percentile_cont(0.98) WITHIN GROUP (ORDER BY {measure}) FROM _trip") or 0
    width = next(
        least * step for step in (1 / 2, 1, *(2**power for power in range(1, 64))) if least * step * BINS >= most
    )
    query = f"""
        SELECT count(id) FILTER (WHERE status = 'matched') AS used, count(id) FILTER (WHERE status <> 'matched') AS unused
        FROM generate_series(0, {BINS - 1}) bin
        LEFT JOIN _trip ON {measure} >= 0 AND least(floor({measure} / %s), {BINS - 1}) = bin
        GROUP BY bin ORDER BY bin"""
    return {"bins": rows(conn, query, width) if most else [], "width": width, "least": least}


def _first(found: list[dict[str, Any]]) -> dict[str, Any] | None:
    return found[0] if found else None


def _grouped(found: list[dict[str, Any]], key: str) -> dict[Any, list[dict[str, Any]]]:
    return {name: list(group) for name, group in groupby(found, lambda row: row[key])}

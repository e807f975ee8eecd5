"""`prefdb report`: one HTML page that needs no network."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from prefdb import progress
from prefdb.database import Database
from prefdb.report import charts, figures, roads, terrain


def write_report(db: Database, path: Path, trips: int = 0, drivers: Sequence[str] = ()) -> dict[str, Any]:
    """The page is fleet-level, unless `trips` asks for so many of the latest: anybody's, or those of `drivers`."""
    with db.connect() as conn, conn.transaction(), progress.step("Writing the report"):
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")  # one model throughout
        single = roads.single_trips(conn, trips, drivers)
        content = figures.gather(conn) | {"areas": terrain.areas(conn)}
        layers = roads.layers(conn) if content["map"] else None
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "page"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.globals["charts"] = charts
    script, style = ((Path(__file__).parent / "page" / name).read_text("utf-8") for name in ("map.js", "style.css"))
    page = pages.get_template("report.html").render(
        content,
        layers=layers and layers | {"trips": single},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
    )
    path.write_text(page, "utf-8")
    return {"report": str(path), "bytes": path.stat().st_size, "single_trips": len(single)}

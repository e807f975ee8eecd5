"""Writing results into a page's tables, each of which follows a line `<!-- name -->`."""

import re
from pathlib import Path

from benchmarks.measures import Figure, Row, duration
from benchmarks.workload import MAPS


def record(page: Path, map_name: str, result: Figure | Row) -> str:
    """Replace one result, leaving those of other runs as they are. Returns it as text."""
    if isinstance(result, Figure):
        _update(page, "figures", [result.name], {1 + MAPS.index(map_name): result.value})
        return ": ".join(result)
    ratio = result.theirs[0] / result.ours[0]
    verdict = f"{result.target}x" + ("" if ratio >= result.target else ", missed") if result.target else ""
    cells = [duration(result.ours), duration(result.theirs), f"{ratio:.1f}x", verdict]
    _update(page, map_name, [result.work, result.peer], dict(enumerate(cells, 2)))
    return " | ".join([result.work, result.peer, *cells])


def _update(page: Path, table: str, key: list[str], cells: dict[int, str]) -> None:
    before, lines, after = re.split(rf"(?<=<!-- {table} -->\n)((?:\|.*\n)+)", page.read_text())
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines.splitlines()]
    if not any(row[: len(key)] == key for row in rows):
        rows.append(key + [""] * (len(rows[0]) - len(key)))
    row = next(row for row in rows if row[: len(key)] == key)
    for column, text in cells.items():
        row[column] = text
    page.write_text(before + "".join(f"| {' | '.join(row)} |\n" for row in rows) + after)

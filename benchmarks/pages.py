"""Writing results into the docs, between a line `<!-- name -->` and a line `<!-- end -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

DOCS = Path(__file__).parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))


def write(page: str, name: str, text: str) -> None:
    print(f"{name}:\n{text}\n", flush=True)
    _replace(page, name, text)


def update(page: str, name: str, key: list[str], cells: dict[int, str]) -> None:
    """Set some cells in the row of a table that begins with `key`, leaving other runs' results as they are."""
    print(name, *key, *cells.values(), sep=" | ", flush=True)
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in _split(page, name)[1].splitlines())
    if not any(row[: len(key)] == key for row in rows):
        rows.append(key + [""] * (len(header) - len(key)))
    row = next(row for row in rows if row[: len(key)] == key)
    for column, text in cells.items():
        row[column] = text
    _replace(page, name, table(header, rows))


def _split(page: str, name: str) -> list[str]:
    return re.split(rf"(?s)(?<=<!-- {name} -->\n)(.*?)(?=<!-- end -->)", (DOCS / page).read_text(), maxsplit=1)


def _replace(page: str, name: str, text: str) -> None:
    before, _, after = _split(page, name)
    (DOCS / page).write_text(f"{before}{text}\n{after}")

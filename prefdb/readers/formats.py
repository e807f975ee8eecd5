"""A file's bytes as rows: delimited text, Parquet and GIS layers."""

import csv
import itertools
import json
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from prefdb.errors import PrefdbError
from prefdb.readers.columns import Schema
from prefdb.readers.files import File, NothingToRead, check_size, damaged, failing_as
from prefdb.readers.options import ReadOptions

MAX_TITLE_ROWS = 100
MAX_ROW_BYTES = 2**26

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_JSON = re.compile(rb'(\xef\xbb\xbf)?[\s\x1e]*\{\s*"')


@dataclass
class Rows:
    """The columns of a file that have a role, named by it, and what the file says about them."""

    format: str
    header: list[str]
    found: dict[str, int]
    table: pa.Table
    numbers: NDArray[np.int64] | None = None  # of the rows in the file, where they are not 1, 2, 3...
    overlong: list[int] = field(default_factory=list)
    titles: list[list[str]] = field(default_factory=list)
    crs: Any = None


def read_rows(file: File, schema: Schema, options: ReadOptions) -> Rows:
    if file.data.startswith(b"PAR1"):
        return _parquet(file, schema, options)
    if file.data.startswith((b"SQLite format 3", b"\0\0\x27\x0a", b"fgb\x03")) or _JSON.match(file.data):
        return _layer(file, schema, options)
    return _delimited(file, schema, options)


def _roles(file: File, header: list[str], schema: Schema, options: ReadOptions) -> dict[str, int]:
    found = schema.match(header, options.columns)
    listed = ", ".join(repr(name[:30]) for name in header[:20])
    for role, name in options.columns.items():
        if name and role not in found:
            raise PrefdbError(f"{file.name} has no column {name!r}. Its columns are {listed}. Check --column.")
    if not schema.satisfied(found):
        missing = min(
            ([role for role in roles if role not in found] for roles in schema.needs),
            key=lambda m: len(m) if found else 0,
        )
        raise NothingToRead(
            f"{file.name} has no column for {' and '.join(missing)} among {listed}. "
            f"It needs a header row; name a column with --column {missing[0]}=NAME."
        )
    for role, position in found.items():
        if header.count(header[position]) > 1 and role in {r for roles in schema.needs for r in roles}:
            raise PrefdbError(f"{file.name} has two columns named {header[position]!r}. Rename one.")
    return found


def _utf8(file: File, options: ReadOptions) -> bytes:
    if file.data.isascii() and b"\0" not in file.data:
        return file.data
    if not file.data.startswith((b"\xff\xfe", b"\xfe\xff")) and re.search(rb"[\1-\7]", file.data[:4096]):
        raise NothingToRead(f"{file.name} is not text or a known format. Export it as CSV.")
    # In this order, after a byte-order mark: statistical detection takes short UTF-8 files for Windows ones.
    text = UnicodeDammit(file.data, user_encodings=["utf-8", options.encoding or "cp1252"])
    if text.unicode_markup is None or text.contains_replacement_characters:
        raise PrefdbError(f"{file.name} is in an unknown encoding. Save it as UTF-8, or give --encoding.")
    return text.unicode_markup.encode().replace(b"\0", b"")  # NULs pad fixed-width exports


def _split(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # a cell too long for the csv module, so no header
        return [line]


def _delimited(file: File, schema: Schema, options: ReadOptions) -> Rows:
    """The header is the first row that names the roles needed, under the separator that finds most."""
    data = _utf8(file, options)
    lines = list(itertools.islice(re.finditer(rb"([^\r\n]*)(?:\r*\n|\r|$)", data), MAX_TITLE_ROWS + 1))
    top = [line[1][: 2**16].decode(errors="replace") for line in lines]
    best = (False, -1, False, 0, ",")
    for at, line in enumerate(top):
        for separator in [s for s in _SEPARATORS if s in line or s == ","]:
            cells = _split(line, separator)[:2000]
            found = schema.match(cells, options.columns)
            # A title such as "Trip coordinates" is words, not a header.
            if separator != " " or (len(found) > 1 and not re.search("[,;\t|]", line)):
                candidate = (schema.satisfied(found), len(found), bool(line.strip()), at, separator)
                best = max(best, candidate, key=lambda c: c[:3])
        if best[0] and best[1] > 1:
            break
    *_, at, separator = best
    header = _split(top[at], separator)
    found = _roles(file, header, schema, options)
    if lines[at].end() == len(data):
        raise NothingToRead(f"{file.name} has a header but no rows. Export it again.")
    rows = Rows(f"text separated by {_SEPARATORS[separator]}", header, found, None)
    rows.titles = [_split(line, separator) for line in top[:at]]
    _read_body(file.name, data, lines[at].end(), separator, rows)
    return rows


def _read_body(name: str, data: bytes, start: int, separator: str, rows: Rows) -> None:
    """Fill in `rows` with the text below the header. Rows may lack, or add, empty cells at their end."""
    width, ragged = len(rows.header), {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    names, used = [str(i) for i in range(width)], [str(i) for i in rows.found.values()]
    with failing_as(f"{name} is not a regular table ({{}}). Look for an unclosed quote.", pa.ArrowException):
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data)[start:],
            # Only a single thread knows the numbers of rows.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=MAX_ROW_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(include_columns=used, column_types=dict.fromkeys(used, pa.large_string())),
        )
    count = len(table) + len(ragged)
    split = {number: _split(text, separator) for number, text in ragged.items()}
    last_line = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :]
    cut = last_line.strip() and len(split.get(count, names)) <= max(rows.found.values())
    if cut or (data.count(b'"', start) % 2 and (b'"' in last_line or any("\n" in t for t in ragged.values()))):
        raise PrefdbError(f"{name} is cut short: its last row or a quote is unfinished. Copy or export it again.")
    first = len(rows.titles) + 1
    rows.overlong = [first + number for number, cells in split.items() if any(cells[width:])]
    mended = {number: cells + [""] * width for number, cells in split.items() if not any(cells[width:])}
    numbers = np.delete(np.arange(1, count + 1), np.array(list(ragged), int) - 1)
    if mended:
        extra = pa.table({i: [cells[int(i)] for cells in mended.values()] for i in used}, table.schema)
        numbers = np.append(numbers, list(mended))
        table, numbers = pa.concat_tables([table, extra]).take(np.argsort(numbers)), np.sort(numbers)
    rows.table, rows.numbers = table.rename_columns(list(rows.found)), first + numbers


def _parquet(file: File, schema: Schema, options: ReadOptions) -> Rows:
    from pyarrow.parquet import ParquetFile

    with damaged(file.name, pa.ArrowException, OSError):
        parquet = ParquetFile(pa.BufferReader(file.data))
        header = parquet.schema_arrow.names
        found = _roles(file, header, schema, options)
        check_size(file.name, 8 * len(found) * parquet.metadata.num_rows)  # repeated values take no room in the file
        table = parquet.read([header[i] for i in found.values()])
    rows = Rows("Parquet", header, found, pa.table({role: table[header[i]] for role, i in found.items()}))
    if "geom" in found and (geo := (parquet.metadata.metadata or {}).get(b"geo")):
        rows.crs = json.loads(geo)["columns"].get(header[found["geom"]], {}).get("crs")
    return rows


def _layer(file: File, schema: Schema, options: ReadOptions) -> Rows:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    is_json = _JSON.match(file.data)
    source = file.path if file.path and not is_json else file.data  # GDAL would trust a wrong extension
    if is_json and not re.search(rb'"(Feature|coordinates)', file.data):
        raise NothingToRead(f"{file.name} is JSON but not GeoJSON. Export it as GeoJSON or CSV.")
    with damaged(file.name, DataSourceError, DataLayerError, OSError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # GDAL's remarks on names and style
        layers = [name for name, geometry in pyogrio.list_layers(source) if geometry]
        if options.layer not in layers and (options.layer or len(layers) > 1):
            raise PrefdbError(f"{file.name} has the layers {', '.join(layers)}. Choose one with --layer.")
        meta, table = pyogrio.read_arrow(source, layer=options.layer, datetime_as_string=True)
        # GDAL passes over a feature whose type is missing or misspelt, without a word.
        if is_json and file.data.count(b'"geometry"') > len(table) < _count_features(file.data):
            raise PrefdbError(
                f'{file.name} has a feature that lacks "type": "Feature". Correct it, or export it again.'
            )
    header = ["geometry" if n == (meta["geometry_name"] or "wkb_geometry") else n for n in table.column_names]
    # The layer's own geometry outranks columns that repeat it, perhaps from before an edit.
    own = "geometry" in header and not {"lon", "lat", "geom"} & options.columns.keys()
    found = _roles(file, header, schema, options)
    if own and "geom" in schema.roles:
        found = {r: i for r, i in found.items() if r not in ("lon", "lat")} | {"geom": header.index("geometry")}
    table = pa.table({role: table[i] for role, i in found.items()})
    return Rows("GIS layer", header, found, table, crs=meta["crs"] if own else None)


def _count_features(data: bytes) -> int:
    first_value, _ = json.JSONDecoder(strict=False).raw_decode(data[data.index(b"{") :].decode(errors="replace"))
    return len(first_value.get("features", ()))

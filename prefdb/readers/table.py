"""Any tabular source, with its columns renamed to roles and their values read as people write them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from prefdb.errors import PrefdbError
from prefdb.readers.columns import Schema, unit_of
from prefdb.readers.files import File, NothingToRead, open_files
from prefdb.readers.formats import read_rows
from prefdb.readers.options import Reading, ReadOptions, Skipped, Source

Floats = NDArray[np.float64]

_MISSING = ["", "NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "<NA>"]


@dataclass
class Table:
    """A source being read. `frame` has a column per role and is indexed by row number.

    Rows are marked with `skip` as faults turn up, and stay in `frame` so that arrays stay aligned.
    """

    frame: pd.DataFrame
    source: Source
    options: ReadOptions
    reading: Reading
    crs: Any = None
    titles: list[list[str]] = field(default_factory=list)  # the rows above the header

    def __post_init__(self) -> None:
        self.kept = np.ones(len(self.frame), bool)
        self.reading.sources.append(self.source)

    def __contains__(self, role: str) -> bool:
        return role in self.frame

    def note(self, text: str) -> None:
        if text not in self.source.notes:
            self.source.notes.append(text)

    def error(self, role: str, where: Any, problem: str) -> PrefdbError:
        """An error that quotes the first value of `role` in the rows `where`."""
        at = int(np.argmax(where))
        value, column = str(self.frame[role].iloc[at]), self.source.columns.get(role, role)
        return PrefdbError(f"{self.source.name}, row {self.frame.index[at]}: {column} {value[:60]!r} {problem}")

    def skip(self, where: Any, reason: str) -> None:
        rows = self.frame.index[self.kept & where].tolist()
        self.reading.skipped += [Skipped(self.source.name, row, reason) for row in rows]
        self.kept &= ~np.asarray(where)
        if rows and not self.kept.any():
            raise NothingToRead(
                f"{self.source.name} has no usable row (row {rows[0]}: {reason}). "
                f"Check the file, and that these are the right columns: {self.source.columns}."
            )

    def reject(self, role: str, unread: Any, expected: str) -> None:
        """Skip the rows whose `role` is written but `unread`; if most are, the column is misunderstood."""
        written = self.frame[role].notna().to_numpy() & self.kept
        bad = written & unread
        if bad.sum() > written.sum() / 2:
            raise self.error(role, bad, f"is not {expected}. Correct it, or use --column {role}=NAME.")
        self.skip(bad, f"unreadable {role}")

    def text(self, role: str) -> pd.Series:
        """A column as text; all missing where the table lacks it."""
        if role not in self:
            return pd.Series(None, self.frame.index, "str")
        if (column := self.frame[role]).dtype == "str":
            return column
        try:
            values = pa.array(column)
            if pa.types.is_floating(values.type) and (column.dropna().astype(float) % 1 == 0).all():
                values = values.cast(pa.int64())
            return pd.Series(values.cast(pa.large_string()), column.index, "str")
        except pa.ArrowException:
            raise self.error(role, column.notna(), "is neither text nor an exact number. Export it as text.") from None

    def numbers(self, role: str) -> Floats:
        """A column as numbers, NaN where missing. Rows that hold something else are skipped."""
        if role in self and pd.api.types.is_numeric_dtype(self.frame[role]):
            return self.frame[role].to_numpy(float, na_value=np.nan)
        values = to_numbers(self.text(role))
        if role in self:
            self.reject(role, np.isnan(values) & (self.frame[role] != "NA").to_numpy(), "a number")
        return values

    def unit(self, role: str, units: Mapping[str, Any], metric: str, imperial: str) -> Any:
        """The entry of `units` for a column: by its name, else --units, else the role it was given."""
        column = self.source.columns[role]
        unit = unit_of(column, units) or {"metric": metric, "imperial": imperial}.get(self.options.units or "")
        if not unit and role not in self.options.columns:
            raise PrefdbError(
                f"{self.source.name}: the column {column!r} names no unit. "
                f"Give --units metric ({metric}) or --units imperial ({imperial})."
            )
        self.note(f"{column} is in {unit or metric}")
        return units[unit or metric]


def to_numbers(text: pd.Series) -> Floats:
    """Numbers with a decimal point or comma, and perhaps grouped digits; NaN for anything else."""
    try:
        values = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        if not text.dropna().str.isascii().all():
            text = text.str.normalize("NFKC").str.replace("[\u2212\u2013]", "-", regex=True)
        text = text.str.replace("[ '\u2019]", "", regex=True)
        if text.str.endswith((")", "-")).any():  # a spreadsheet's negatives
            text = text.str.replace(r"^\(?([\d.,]+)[-)]$", r"-\1", regex=True)
        # A mark is decimal where it cannot be grouping; the column's commoner decimal mark settles "1,234".
        grouped = {m: text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{m}]\d{{3}})+([^{m}\d]\d*)?") for m in ",."}
        decimal = {m: (text.str.contains(m, regex=False) & ~grouped[m]).sum() for m in ",."}
        for mark, other in (",.", ".,"):
            certain = decimal[other] > decimal[mark] or text.str.contains(f"[{mark}].*[.,]")
            if (where := grouped[mark] & certain).any():
                text = text.mask(where, text.str.replace(mark, ""))
        text = text.str.replace(",", ".")
        text = text.where(text.str.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"))
        values = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def load_table(file: File, schema: Schema, options: ReadOptions, reading: Reading) -> Table:
    rows = read_rows(file, schema, options)
    frame = pd.DataFrame({role: _series(rows.table[role]) for role in rows.found})
    frame.index = pd.RangeIndex(1, len(frame) + 1) if rows.numbers is None else pd.Index(rows.numbers)
    reading.skipped += [Skipped(file.name, row, "more cells than the header") for row in rows.overlong]
    if not (filled := frame.notna().any(axis=1)).all():
        frame = frame[filled]
    if len(rows.overlong) > len(frame):
        raise PrefdbError(
            f"{file.name}, row {rows.overlong[0]}: most rows have more cells than the header. "
            "Put quotes around values that hold the separator, such as decimal commas."
        )
    if frame.empty:
        raise NothingToRead(f"{file.name} has no rows. Export it again.")
    columns = {role: rows.header[i] for role, i in rows.found.items()}
    ignored = [name for name in rows.header if name and name not in columns.values()]
    return Table(frame, Source(file.name, rows.format, columns, ignored), options, reading, rows.crs, rows.titles)


def open_table(path: Path, schema: Schema, options: ReadOptions, reading: Reading) -> Table:
    """The one table at `path`, which may be compressed or archived."""
    files = open_files([path], reading)
    file = next(files, None)
    if file is None or next(files, None):
        raise PrefdbError(f"{path} holds {'several data files' if file else 'no data file'}. Name one file.")
    return load_table(file, schema, options, reading)


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType):
        if column.type == pa.uuid():
            return pd.Series(column.to_pylist(), dtype="str")
        column = column.cast(column.type.storage_type)
    if column.type not in (pa.string(), pa.large_string(), pa.null()):
        return pd.Series(column, dtype=pd.ArrowDtype(column.type))
    text = pd.Series(column.cast(pa.large_string()), dtype="str").str.strip()
    if text.str.startswith('"').any():  # quotes after ", " are not the CSV parser's
        text = text.str.replace('^"(.*)"$', r"\1", regex=True)
    missing = text.isin(_MISSING)
    return text.mask(missing) if missing.any() else text

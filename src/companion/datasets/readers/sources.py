"""From a path, bytes, an open file or a frame to text or to an array of cells."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import unicodedata
import zipfile
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np

from companion._validation import check_size_limit, format_value, validate_choice
from companion.datasets.readers.questions import AmbiguousInputError
from companion.sequences import Frame, is_missing

type Source = str | os.PathLike[str] | bytes | IO[bytes] | IO[str] | Frame
IS_BROWSER = sys.platform == "emscripten"
MAX_BYTES = 50_000_000 if IS_BROWSER else 500_000_000
MAX_CELLS = 25_000_000 if IS_BROWSER else 100_000_000
DECOMPRESSORS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ\x00": lzma}


@dataclass(frozen=True)
class Content:
    """What the source `name` holds: `text`, the `rows` of a sheet or frame, or a 2-D `array`."""

    name: str
    text: str = ""
    rows: list[list[str]] | None = None
    array: np.ndarray | None = None
    notes: tuple[str, ...] = ()


def get_source_name(source: object) -> str:
    """The name of `source` in messages."""
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if isinstance(path, str | os.PathLike):
        return Path(path).name
    return "the frame" if isinstance(source, Frame) else "the text"


def load_content(source: Source, encoding: str | None = None, sheet: str | None = None) -> Content:
    """Read, decompress and decode `source`. Text has no byte-order mark, and ends lines in LF."""
    name = get_source_name(source)
    if isinstance(source, Frame):
        return Content(name, rows=_list_frame_rows(source))
    content = _read_source(source, name)
    notes: tuple[str, ...] = ()
    if isinstance(content, bytes):
        if content.startswith(b"PK\x03\x04"):
            return _load_workbook(content, name, sheet)
        if content.startswith(b"\x93NUMPY"):
            return _load_array(content, name)
        encoding = encoding or _detect_encoding(content)
        content = _decode(content, encoding, name)
        if not content.isascii() and not encoding.lower().startswith("utf"):
            notes = (f"Encoding: {encoding}",)
    text = content.replace("\ufeff", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```"):  # pasted with its Markdown code fence
        text = re.sub(r"(?m)^```.*\n?", "", text)
    if re.match(r" *\[1\] ", text):  # a vector as R prints it
        text = re.sub(r"\s*\[\d+\]", "", text)
    elif re.fullmatch(r"\[[^][, ]*[, ][^][]+\]\s*", text):  # a list as Python or NumPy prints it
        text = text.strip("[]\n ").replace("\n", "").replace("'", '"')
    return Content(name, unicodedata.normalize("NFC", text), notes=notes)


def format_cell(value: object) -> str:
    """A value of a sheet, a frame or an array as the text of a cell."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    return "" if is_missing(value) else str(value).strip()


def _detect_encoding(content: bytes) -> str:
    import chardet

    # Examine every byte up to the last that is not ASCII. The digits after it are no evidence, and
    # chardet's models score them as Thai or Chinese.
    end = 0 if content.isascii() else len(content.rstrip(bytes(range(128))))
    result = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=max(end + 4, 12),
        exclude_encodings=["cp874", "tis-620"],
    )
    return result["encoding"] or ""


def _decode(content: bytes, encoding: str, name: str) -> str:
    advice = 'save it as CSV, .xlsx or .npy, or pass its encoding, as in encoding="utf-16-le"'
    if not encoding:
        raise ValueError(f"{name} is not a text file; {advice}")
    try:
        text = content.decode(encoding)
    except UnicodeError:
        text = "\0"
    except LookupError:
        raise ValueError(f"encoding must be the name of a Python codec; got {encoding!r}") from None
    if "\0" in text:
        raise ValueError(f"{name} is not text in the encoding {encoding}; {advice}")
    return text


def _read_source(source: Source, name: str) -> bytes | str:
    with ExitStack() as stack:
        if isinstance(source, str) and "\n" in source:
            raise ValueError("source is a path; to read text itself, pass io.StringIO(text)")
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(Path(source).expanduser().open("rb"))
        if isinstance(source, bytes):
            source = io.BytesIO(source)
        if not hasattr(source, "read"):
            raise TypeError(
                f"source must be a path, bytes or an open file; got {format_value(source)}"
            )
        content = _read_within_limit(cast(IO, source), name)
    for signature, module in DECOMPRESSORS.items():
        if isinstance(content, bytes) and content.startswith(signature):
            try:
                file = module.open(io.BytesIO(content))
                return _read_within_limit(file, f"{name}, once decompressed,")
            except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                raise ValueError(f"{name} is a damaged compressed file: {error}") from None
    return content


def _read_within_limit(file: IO, name: str) -> bytes | str:
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{name} is past the limit of {MAX_BYTES:,} bytes; split the file")
    return content


def _list_frame_rows(frame: Frame) -> list[list[str]]:
    """The header and the rows. A pandas index other than the row numbers comes first."""
    columns = [[heading, *np.asarray(frame[heading], object)] for heading in frame.columns]
    index = getattr(frame, "index", None)
    if index is not None and (index.name or index.dtype.kind != "i"):
        levels = map(index.get_level_values, range(index.nlevels))
        columns[:0] = ([level.name, *level] for level in levels)
    return [list(map(format_cell, row)) for row in zip(*columns)]


def _load_workbook(content: bytes, name: str, sheet: str | None) -> Content:
    import openpyxl

    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).filelist)
        check_size_limit(f"the bytes of {name}, decompressed,", size, MAX_BYTES, "save it as CSV")
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {}
        for worksheet in workbook.worksheets:
            worksheet.reset_dimensions()  # Some programs store wrong dimensions.
            if any(value is not None for row in worksheet.values for value in row):
                sheets[worksheet.title] = worksheet
        if sheet is None and len(sheets) > 1:
            choices = {f"the sheet {title}": title for title in sheets}
            raise AmbiguousInputError(f"{name} has {len(sheets)} sheets", "sheet", choices)
        if not sheets:
            raise ValueError(f"{name} is empty")
        sheet = validate_choice("sheet", sheet or next(iter(sheets)), sheets)
        rows = [list(map(format_cell, row)) for row in sheets[sheet].values]
    except zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError:
        advice = "save it as CSV or, if it is a .zip or .npz archive, extract its files"
        raise ValueError(f"{name} is not a readable .xlsx workbook; {advice}") from None
    return Content(name, rows=rows, notes=(f"Sheet: {sheet}",))


def _load_array(content: bytes, name: str) -> Content:
    try:
        array = np.load(io.BytesIO(content))
    except (ValueError, EOFError, MemoryError) as error:
        raise ValueError(f"{name} is not a .npy array of numbers or text: {error}") from None
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions; got the shape {array.shape}")
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "biuf":
        return Content(name, array=array.view(np.uint8) if array.dtype == bool else array)
    fields = array.dtype.names
    rows = [fields, *array.ravel().tolist()] if fields else array.astype(str).tolist()
    return Content(name, rows=[list(map(format_cell, row)) for row in rows])

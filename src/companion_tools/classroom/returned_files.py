"""Lists what a teacher received, with archives expanded. No archive's path reaches the disk."""

import os
import re
import shutil
import tarfile
import tempfile
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from companion_tools.classroom.notebooks import Notebook, parse_notebook

MAX_FILE_BYTES = 100_000_000
MAX_ARCHIVE_DEPTH = 5
# Limits on the expanded content of an archive, and of each archive inside it.
MAX_OUTER_BYTES = 8_000_000_000
MAX_INNER_BYTES = 500_000_000
MAX_ARCHIVE_MEMBERS = 50_000
SYSTEM_NAME = re.compile(
    r"__MACOSX|\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|__pycache__|\.(git|venv)"
)
UNSUPPORTED_ARCHIVE = re.compile(r".*\.(rar|7z)", re.IGNORECASE)
UPLOAD_PATH = re.compile(r"_assignsubmission_|_\d{4}(-\d\d){5}")  # Moodle's and Blackboard's
UNIX_ZIP_SYSTEM = 3
UTF8_ZIP_FLAG = 0x800
ARCHIVE = re.compile(r".*\.(zip|tar|tgz|tar\.\w+)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class ReturnedFile:
    """A file at the path `parts`, in which an archive counts as a directory.

    `content_path` is None for a file that is not read: a system file, or one with a `problem`.
    """

    parts: tuple[str, ...]
    content_path: Path | None = None
    notebook: Notebook | None = None
    problem: str = ""

    @property
    def path(self) -> str:
        return "/".join(self.parts)


@dataclass
class _Quota:
    """What an archive may still expand to."""

    byte_count: int
    member_count: int = MAX_ARCHIVE_MEMBERS

    def consume(self, byte_count: int) -> None:
        self.byte_count -= byte_count
        self.member_count -= 1
        if min(self.byte_count, self.member_count) < 0:
            raise ValueError("it expands past the size limit")


def list_returned_files(returned: Path, scratch_directory: Path) -> list[ReturnedFile]:
    """Every file in `returned`: a directory, an archive or one notebook."""
    if not returned.exists():
        raise ValueError(f"{returned} must be a directory, an archive or a notebook")
    if returned.is_file():
        return _inspect_file((returned.name,), returned, scratch_directory, [])
    files = []
    for directory, _, names in returned.walk():  # links are listed as files, and not followed
        for path in (directory / name for name in names):
            parts = path.relative_to(returned).parts
            if path.is_symlink() or not path.is_file():
                files.append(ReturnedFile(parts, problem="links are not followed"))
            else:
                files += _inspect_file(parts, path, scratch_directory, [])
    return sorted(files, key=lambda file: file.parts)


def _inspect_file(
    parts: tuple[str, ...], path: Path, scratch_directory: Path, quotas: list[_Quota]
) -> list[ReturnedFile]:
    """The file itself, or the members of an archive. `quotas` are the enclosing archives'."""
    parts = tuple(unicodedata.normalize("NFC", part) for part in parts)  # macOS stores NFD
    name = parts[-1]
    if any(map(SYSTEM_NAME.fullmatch, parts)):
        return [ReturnedFile(parts)]
    if UNSUPPORTED_ARCHIVE.fullmatch(name):
        return [ReturnedFile(parts, problem="only zip and tar archives are opened; extract it")]
    if not os.access(path, os.R_OK):
        return [ReturnedFile(parts, problem="it is not readable")]
    if ARCHIVE.fullmatch(name) or zipfile.is_zipfile(path):
        try:
            members = _expand_archive(parts, path, scratch_directory, quotas)
        except Exception as error:  # each decompressor has its own exception types
            return [ReturnedFile(parts, problem=f"the archive cannot be opened: {error}")]
        # Any other zip file is a document or data: .docx, .npz, a data.zip that the code opens.
        if len(parts) == 1 and ARCHIVE.fullmatch(name) and members:
            return members
        if any(
            m.notebook or m.problem or UPLOAD_PATH.search(m.path, len("/".join(parts)))
            for m in members
        ):
            return members
    if path.stat().st_size > MAX_FILE_BYTES:
        return [ReturnedFile(parts, problem=f"it is over {MAX_FILE_BYTES // 10**6} MB")]
    if ".ipynb_checkpoints" in parts:
        return [ReturnedFile(parts, path)]
    notebook = parse_notebook(path.read_bytes())
    if notebook is None and name.lower().endswith(".ipynb"):
        return [ReturnedFile(parts, problem="it is not a valid notebook")]
    return [ReturnedFile(parts, path, notebook)]


def _expand_archive(
    parts: tuple[str, ...], path: Path, scratch_directory: Path, quotas: list[_Quota]
) -> list[ReturnedFile]:
    if len(quotas) >= MAX_ARCHIVE_DEPTH:
        raise ValueError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
    # One student's oversized archive must not use up the quota of the class's archive.
    quota = (
        quotas[-1] if len(quotas) > 1 else _Quota(MAX_INNER_BYTES if quotas else MAX_OUTER_BYTES)
    )
    files = []
    for name, size, stream in _iterate_members(path):
        member_parts = (*parts, *(part for part in re.split(r"[/\\]", name) if part.strip(".")))
        quota.consume(size)
        with tempfile.NamedTemporaryFile(dir=scratch_directory, delete=False) as copy:
            shutil.copyfileobj(stream, copy)
        files += _inspect_file(member_parts, Path(copy.name), scratch_directory, [*quotas, quota])
    return files


def _iterate_members(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each regular file. No stream yields more than its size."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zip_archive:
            for info in zip_archive.infolist():
                if not info.is_dir():
                    name = info.filename
                    # Unix archivers write UTF-8 without declaring it; zipfile then assumes cp437.
                    if info.create_system == UNIX_ZIP_SYSTEM and not info.flag_bits & UTF8_ZIP_FLAG:
                        name = name.encode("cp437", "replace").decode(errors="replace")
                    with zip_archive.open(info) as zip_stream:
                        yield name, info.file_size, zip_stream
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar_archive:
            for member in tar_archive:
                if member.isfile() and (stream := tar_archive.extractfile(member)):
                    yield member.name, member.size, stream
    else:
        raise ValueError("it is damaged or incomplete")

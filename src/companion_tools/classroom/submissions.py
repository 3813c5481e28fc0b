"""Decides whose each returned file is, and which files a notebook may read."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from companion_tools.classroom.key import Assignment
from companion_tools.classroom.names import NameIndex, Uploader
from companion_tools.classroom.returned_files import ReturnedFile

type Location = tuple[str | Uploader, ...]  # a path in which a platform's prefix is a directory
RESUBMISSION = re.compile(r"-\d+(?=\.\w+$)")  # Canvas renames util.py to util-1.py
BLACKBOARD_RECEIPT = re.compile(rb"\A[^:\n]{2,12}: (.+) \(.+\)\r?\n")


@dataclass(eq=False)
class Submission:
    """A returned file with the evidence on its owner.

    `evidence` maps each source, such as "file name", to the stems of the students it may name.
    `attachments` maps paths to the files that a notebook may read. Those paths and `directory`,
    which holds the notebook, are relative to the root of the student's upload.
    """

    file: ReturnedFile
    location: Location
    evidence: dict[str, set[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_uploader_listed: bool = True
    directory: str = ""
    attachments: dict[str, ReturnedFile] = field(default_factory=dict)

    @property
    def uploader(self) -> Uploader | None:
        return next((piece for piece in self.location if isinstance(piece, Uploader)), None)

    @property
    def candidates(self) -> set[str]:
        """The students whom all the evidence allows."""
        return set.intersection(*self.evidence.values()) if self.evidence else set()

    @property
    def possible_owners(self) -> set[str]:
        """The candidates or, if the evidence conflicts, every student whom it names."""
        return self.candidates or set().union(*self.evidence.values())

    @property
    def owner(self) -> str | None:
        return next(iter(self.candidates)) if len(self.candidates) == 1 else None


def identify_files(
    files: Sequence[ReturnedFile],
    assignments: Mapping[str, Assignment],
    overrides: Mapping[str, str],
) -> list[Submission]:
    """A submission for each file. `overrides` maps a file's path to its owner's stem."""
    students = {stem: assignment.student for stem, assignment in assignments.items()}
    index = NameIndex(students, {part for file in files for part in file.parts})
    submissions = [Submission(file, _parse_location(file.parts, index)) for file in files]
    stems_by_seed = defaultdict(set)
    for stem, assignment in assignments.items():
        for seed in filter(None, assignment.seeds.values()):
            stems_by_seed[seed].add(stem)
    for submission in submissions:
        if notebook := submission.file.notebook:
            if notebook.stem in assignments:
                submission.evidence["metadata"] = {notebook.stem}
            # If the seeds are several students', the other evidence must choose among them.
            if holders := [stems_by_seed[seed] for seed in notebook.seeds & stems_by_seed.keys()]:
                submission.evidence["seeds"] = set.intersection(*holders) or set.union(*holders)
    class_directories = _find_class_directories(submissions)
    receipts = _read_receipts(submissions, index)
    for submission in submissions:
        _add_path_evidence(submission, index, class_directories, receipts)
    _mark_shared_notebooks(submissions, index)
    for submission in submissions:
        if submission.file.path in overrides:
            submission.evidence = {"--assign": {overrides[submission.file.path]}}
    _attach_files(submissions)
    return submissions


def _parse_location(parts: Sequence[str], index: NameIndex) -> Location:
    """Only the outermost prefix is the platform's. Names below it are the student's own."""
    for depth, part in enumerate(parts):
        uploader, rest = index.split_prefix(part)
        if uploader:
            return (*parts[:depth], uploader, *filter(None, [rest]), *parts[depth + 1 :])
    return tuple(parts)


def _list_directories(location: Location) -> list[Location]:
    """Every ancestor of `location`, outermost first."""
    return [location[:length] for length in range(len(location))]


def _find_class_directories(submissions: Sequence[Submission]) -> set[Location]:
    """Directories of several uploads or three students' notebooks, whose names are no evidence."""
    stems = defaultdict(set)
    directories = set()
    for submission in submissions:
        for directory in _list_directories(submission.location):
            if isinstance(submission.location[len(directory)], Uploader):
                directories.update([*_list_directories(directory), directory])
            if submission.owner:
                stems[directory].add(submission.owner)
    return directories | {directory for directory in stems if len(stems[directory]) >= 3}


def _read_receipts(submissions: Sequence[Submission], index: NameIndex) -> dict[Uploader, set[str]]:
    """Blackboard names files by username, and gives the full name in a text file of its own."""
    receipts = {}
    for submission in submissions:
        uploader, rest = index.split_prefix(submission.file.parts[-1])
        path = submission.file.content_path
        if not (uploader and path and rest == submission.file.parts[-1]):
            continue
        if name := BLACKBOARD_RECEIPT.match(path.read_bytes()):
            receipts[uploader] = index.search_full_name(name[1].decode(errors="replace"))
    return receipts


def _add_path_evidence(
    submission: Submission,
    index: NameIndex,
    class_directories: set[Location],
    receipts: Mapping[Uploader, set[str]],
) -> None:
    """If the platform's prefix and the notebook's content agree, a name that merely occurs in
    the student's own file names is noted and is not evidence."""
    is_confirmed = False
    for length, piece in enumerate(submission.location, 1):
        if isinstance(piece, Uploader):
            source = f"{piece.platform}'s prefix"
            stems = index.search_uploader(piece) or receipts.get(piece)
            if not stems:
                submission.is_uploader_listed = False
                submission.notes.append(f"{source} {piece.user!r} is not in the class list")
            is_confirmed = submission.owner in (stems or ())
        elif submission.location[:length] in class_directories:
            continue
        else:
            source = "file name" if length == len(submission.location) else f"directory {piece!r}"
            stems = index.search_text(piece)
            if is_confirmed and not index.match_stem(piece):
                if stems and submission.owner not in stems:
                    submission.notes.append(f"its {source} mentions {' or '.join(sorted(stems))}")
                continue
        if stems:
            submission.evidence[source] = stems


def _mark_shared_notebooks(submissions: Sequence[Submission], index: NameIndex) -> None:
    """Add a conflict where two namesakes' accounts uploaded the same student's notebook."""
    uploads = defaultdict(list)
    for submission in submissions:
        uploader = submission.uploader
        # Blackboard's `entry` is an attempt, and not an account.
        if uploader and uploader.platform != "Blackboard" and submission.file.notebook:
            uploads[submission.owner].append((uploader, submission))
    for owner, pairs in uploads.items():
        if owner and len({uploader for uploader, _ in pairs}) > 1:
            for uploader, submission in pairs:
                if namesakes := index.search_uploader(uploader) - {owner}:
                    submission.evidence["two accounts uploaded it; the other may be"] = namesakes


def _attach_files(submissions: Sequence[Submission]) -> None:
    """Give each identified notebook the other files of its upload.

    An upload's root is the outermost directory that holds nothing of another student. In a
    directory that the class shares, a notebook gets only the files that name its owner.
    """
    owners: dict[Location, set[str | None]] = defaultdict(set)
    contents = defaultdict(list)
    for submission in submissions:
        for directory in _list_directories(submission.location):
            contents[directory].append(submission)
            if submission.file.notebook or submission.owner:
                owners[directory].add(submission.owner)
    for submission in submissions:
        if not (submission.file.notebook and submission.owner):
            continue
        directories = _list_directories(submission.location)
        uploads = [d for d in directories if d and isinstance(d[-1], Uploader)]
        private = [d for d in uploads if owners[d] <= {submission.owner, None}]
        private = private or [d for d in directories if owners[d] == {submission.owner}]
        root = private[0] if private else directories[-1]
        submission.directory = _format_path(submission.location[len(root) : -1])
        for other in contents[root]:
            is_own = bool(private) or other.owner == submission.owner
            if other is not submission and is_own and other.file.content_path:
                path = _format_path(other.location[len(root) :])
                submission.attachments[path] = other.file
                if other.uploader and other.uploader.platform == "Canvas":
                    submission.attachments.setdefault(RESUBMISSION.sub("", path), other.file)


def _format_path(location: Location) -> str:
    return "/".join(piece for piece in location if isinstance(piece, str))

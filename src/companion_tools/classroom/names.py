"""Finds students in file and directory names, including those that course platforms generate."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from companion_tools.classroom.students import Student, slugify

# Each platform prefixes the uploaded file's own name (`rest`) with its uploader.
PLATFORM_PATTERNS = {
    "Moodle": re.compile(r"(?P<user>.+?)_(?P<entry>\d+)_assignsubmission_[a-z]+_?(?P<rest>.*)"),
    "Blackboard": re.compile(
        r"(?P<user>.+?)_[^\W\d_]+_(?P<entry>\d{4}(?:-\d\d){5})(?:_(?P<rest>.+)|\.txt)"
    ),
    "Canvas": re.compile(
        r"(?P<user>[^\W_][^\s_]*)_(?:LATE_|late_)?(?P<entry>\d+)_\d+_(?P<rest>.+)"
    ),
}
MIN_IDENTIFIER_LENGTH = 5  # a shorter id could be a week's or an exercise's number
MAX_NAME_WORDS = 24


@dataclass(frozen=True)
class Uploader:
    """A platform's prefix. `entry` is Canvas's user id, or tells namesakes and attempts apart."""

    platform: str
    user: str
    entry: str


def _split_name(name: str) -> list[str]:
    """The words of a name, given names first. "Last, First" is reordered."""
    last_name, _, first_name = re.sub(r" \([^()]*\)$|['’]", "", name).partition(",")
    return slugify(f"{first_name} {last_name}").split("-")


class NameIndex:
    """Maps text to the stems of the students whom it may name.

    `by_name` and `by_rotation` are keyed by a name's concatenated words: given names first, and
    last name first, wherever that begins. `path_components` are the returned files' names, which
    show in which of the two orders the platform writes.
    """

    def __init__(self, students: Mapping[str, Student], path_components: Iterable[str]) -> None:
        self.words = {stem: _split_name(student.name) for stem, student in students.items()}
        self.by_name: dict[str, set[str]] = defaultdict(set)
        self.by_rotation: dict[str, set[str]] = defaultdict(set)
        self.by_login: dict[str, set[str]] = defaultdict(set)
        self.by_label: dict[str, set[str]] = defaultdict(set)  # recognised within other text
        for stem, student in students.items():
            words = self.words[stem]
            self.by_name["".join(words)].add(stem)
            for index in range(1, len(words)):
                self.by_rotation["".join(words[index:] + words[:index])].add(stem)
            self.by_label[stem].add(stem)
            logins = [student.identifier, student.email, student.email.partition("@")[0]]
            for login in filter(None, map(slugify, logins)):
                self.by_login[login].add(stem)
                if len(login) >= MIN_IDENTIFIER_LENGTH and not login.isalpha():
                    self.by_label[login].add(stem)
        matches = map(PLATFORM_PATTERNS["Moodle"].fullmatch, path_components)
        names = {"".join(_split_name(match["user"])) for match in matches if match}
        self.is_last_name_first = len(names & self.by_rotation.keys()) > len(
            names & self.by_name.keys()
        )

    def split_prefix(self, name: str) -> tuple[Uploader | None, str]:
        """The platform's prefix of a path component, if any, and the rest of it."""
        for platform, pattern in PLATFORM_PATTERNS.items():
            if match := pattern.fullmatch(name):
                uploader = Uploader(platform, match["user"], match["entry"])
                # Canvas's pattern also fits ordinary names, such as exercise_2_5_final.ipynb.
                is_doubtful = platform == "Canvas" and len(uploader.entry) < MIN_IDENTIFIER_LENGTH
                if not is_doubtful or self.search_uploader(uploader):
                    return uploader, match["rest"] or (name if platform == "Blackboard" else "")
        return None, name

    def match_stem(self, text: str) -> set[str]:
        """The student after whom the handout named this file, if `text` is that name."""
        stem = re.sub(r"( \(\d+\))?(\.[A-Za-z]\w{0,5})*$", "", text)
        return {stem} & self.words.keys()

    def search_text(self, text: str) -> set[str]:
        """The students named in `text`. A name inside a longer matching name does not count."""
        if stems := self.match_stem(text):
            return stems
        words = slugify(re.sub("['’]", "", text)).split("-")
        covered_stop = 0
        for start in range(len(words)):
            max_stop = min(len(words), start + MAX_NAME_WORDS)
            for stop in range(max_stop, max(start, covered_stop), -1):
                if matches := self._look_up(words[start:stop]):
                    stems |= matches
                    covered_stop = stop
                    break
        return stems

    def search_uploader(self, uploader: Uploader) -> set[str]:
        """The students whom a platform's prefix may name."""
        if uploader.platform == "Blackboard":  # the assignment's title, then the username
            words = uploader.user.split("_")
            logins = (slugify("_".join(words[index:])) for index in range(1, len(words)))
            matches = (self.by_login.get(s) or self._look_up(s.split("-")) for s in logins)
            return next(filter(None, matches), set())
        if uploader.platform == "Canvas":  # the last name and the given names, concatenated
            name = "".join(_split_name(uploader.user))
            numbered = self.by_login.get(uploader.entry, set())
            is_long = len(uploader.entry) >= MIN_IDENTIFIER_LENGTH
            if numbered & self._look_up([name]):
                return numbered
            named = self.by_rotation.get(name) or self.by_name.get(name)
            return named or (numbered if is_long else set())
        return self.search_full_name(uploader.user)

    def search_full_name(self, text: str) -> set[str]:
        """The students with the name `text`, or else with more or fewer middle names."""
        tables = [self.by_name, self.by_rotation]
        if self.is_last_name_first:
            tables.reverse()
        # Moodle may put a group's name and a hyphen before the student's.
        for name in text, text.partition("-")[2]:
            for table in tables:
                if stems := table.get("".join(_split_name(name))):
                    return stems
        words = set(_split_name(text))
        return {
            stem
            for stem, listed in self.words.items()
            if len(words.intersection(listed)) >= max(2, min(len(words), len(set(listed))))
        }

    def _look_up(self, words: Sequence[str]) -> set[str]:
        name = "".join(words)
        labelled = self.by_label.get("-".join(words), set())
        return labelled.union(self.by_name.get(name, ()), self.by_rotation.get(name, ()))

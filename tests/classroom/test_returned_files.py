"""Whose each returned file is. No notebook runs here: a stub records what each one would get."""

import io
import tarfile
import zipfile

import pytest

from companion_tools.classroom import grading, returned_files
from companion_tools.classroom.execution.monitor import Outcome

CLASS_LIST = [
    "name,id,email",
    "Alfa Bravo,101,ab@example.org",
    "Alfa Bravo Charlie,102,abc@example.org",
    "Delta Echo,103,de@example.org",
    "Echo Delta,104,ed@example.org",
    "Golf Hotel,105,gh1@example.org",
    "Golf Hotel,106,gh2@example.org",
    "Índia Kilo,107,ik@example.org",
    "Lima,108,lima@example.org",
    "=Mike,109,mike@example.org",
]


@pytest.fixture(autouse=True)
def readable_files(course, monkeypatch):
    """For each notebook that is run, its directory and the paths that it can read."""
    calls = []

    def record_call(backend, cells, names, directory, files, limits):
        calls.append((directory, sorted(files)))
        return Outcome()

    monkeypatch.setattr(grading, "run_notebook", record_call)
    monkeypatch.setattr(grading, "Sandbox", lambda *_: None)
    course.hand_out(CLASS_LIST, "2.5")
    return calls


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(name, content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("path", "expected_id"),
    [
        ("alfa-bravo.ipynb", "101"),
        ("12_alfa-bravo-charlie (1).ipynb", "102"),
        ("Week 1 - Alfa Bravo Charlie/work.ipynb", "102"),
        ("delta-echo.ipynb", "103"),
        ("echo-delta (2).ipynb", "104"),
        ("Delta Echo_7_assignsubmission_file_/delta-echo.ipynb", "103"),
        ("Delta Echo_7_assignsubmission_file_/work.ipynb", "103"),
        ("Delta Echo/work.ipynb", ""),
        ("deltaecho_1_2_work.ipynb", "104"),
        ("India Juliett Kilo_7_assignsubmission_file/work.ipynb", "107"),
        ("Golf Hotel_8_assignsubmission_file/golf-hotel-106.ipynb", "106"),
        ("Golf Hotel_105_assignsubmission_file/work.ipynb", ""),
        ("Group A-India Kilo_9_assignsubmission_file_work.ipynb", "107"),
        ("KILO, I\u0301ndia.ipynb", "107"),
        ("kiloindia_555_901_work.ipynb", "107"),
        ("hotelgolf_LATE_105_902_work-1.ipynb", "105"),
        ("charliealfabravo_102_903_work.ipynb", "102"),
        ("Lima notes_gh2_attempt_2027-01-08-10-00-00_work.ipynb", "106"),
        ("gh1@example.org/work.ipynb", "105"),
        ("exercise 101.ipynb", ""),
        ("limadelta.ipynb", ""),
    ],
)
def test_owner_from_the_path_alone(course, path, expected_id):
    course.hand_in({path: course.make_notebook("lima", anonymous=True)})
    (row,) = [row for row in course.grade() if row["file"]]
    assert (row["id"], row["status"]) == (expected_id, "ran" if expected_id else "unidentified")


def test_a_moodle_archive_with_every_case(course, readable_files):
    course.hand_out(CLASS_LIST, "2.5", week="retake", seed=2)
    course.hand_out(CLASS_LIST, "2.5", "2.6", week="next")
    notebook = course.make_notebook
    inner = {"hw/src/a.json": notebook("alfa-bravo"), "hw/data.zip": make_zip({"x.txt": "1"})}
    uploads = {
        "Alfa Bravo_1/work.zip": make_zip(inner | {"__MACOSX/hw/._a.json": "junk"}),
        "Alfa Bravo Charlie_2/work.tar.gz": make_tar("../../a.txt", notebook("alfa-bravo-charlie")),
        "Echo Delta_3/work.ipynb": notebook("echo-delta"),
        "Delta Echo_4/work.ipynb": notebook("delta-echo", week="next"),
        "Golf Hotel_5/work.ipynb": notebook("golf-hotel-106"),
        "Golf Hotel_6/golf-hotel-105.ipynb": notebook("golf-hotel-105", week="retake"),
        "India Kilo_7/work.pdf": b"%PDF",
        "Lima_8/work.ipynb": b'{"cells": [',
    }
    files = {name.replace("/", "_assignsubmission_file/"): data for name, data in uploads.items()}
    course.hand_in({"Lima's course.zip": make_zip(files)})
    rows = course.grade("--jobs", "1", returned="Lima's course.zip")
    assert [(row["id"], row["status"]) for row in rows] == [
        ("101", "ran"),
        ("102", "ran"),
        ("103", "other handout"),
        ("104", "ran"),
        ("105", "other handout"),
        ("106", "ran"),
        ("107", "no notebook"),
        ("108", "corrupt"),
        ("109", "missing"),
        ("", "ignored"),
    ]
    assert readable_files[0] == ("work.zip/hw/src", ["work.zip/hw/data.zip"])
    assert rows[0]["other files"].endswith("hw/data.zip")
    assert (rows[0]["email"], rows[0]["out of"]) == ("ab@example.org", 3)
    assert "Exercises 2.5, 2.6" in rows[2]["notes"] and "seeds" in rows[4]["notes"]
    assert rows[8]["student"] == "'=Mike"


def test_conflicting_evidence_is_reported_and_can_be_settled(course):
    course.hand_in({"Lima/india-kilo.ipynb": course.make_notebook("india-kilo")})
    course.hand_in({"mike.ipynb": course.make_notebook("alfa-bravo")})
    rows = [row for row in course.grade() if row["status"] != "missing"]
    assert [(row["id"], row["status"], row["right"]) for row in rows] == [
        *((identifier, "unresolved", "") for identifier in ("101", "107", "108", "109")),
        *[("", "conflict", "")] * 2,
    ]
    assert "directory 'Lima': Lima" in rows[4]["notes"]
    assert "metadata: Índia Kilo" in rows[4]["notes"]
    course.marks_path.unlink()
    rows = course.grade("--assign", "mike.ipynb", "mike@example.org")
    (row,) = [row for row in rows if row["status"] == "ran"]
    assert row["id"] == "109" and "seeds are not the ones assigned" in row["notes"]


def test_flat_uploads_get_their_own_files_only(course, readable_files):
    attempt = "Week 1_u99_attempt_2027-01-08-10-00-00"
    course.hand_in(
        {
            "kiloindia_107_1_work.ipynb": course.make_notebook("india-kilo"),
            "kiloindia_107_2_data.csv": b"1",
            "lima.ipynb": course.make_notebook("lima"),
            "lima-proof.pdf": b"%PDF",
            f"{attempt}.txt": b"Name: Alfa Bravo (u99)\r\nAssignment: Week 1\r\n",
            f"{attempt}_work.rar": b"Rar!",
            "notes.txt": b"private",
        }
    )
    rows = [row for row in course.grade("--jobs", "1") if row["status"] != "missing"]
    assert readable_files == [("", ["data.csv"]), ("", ["lima-proof.pdf"])]
    assert [(row["id"], row["status"], row["other files"]) for row in rows] == [
        ("101", "corrupt", f"{attempt}.txt"),
        ("107", "ran", "kiloindia_107_2_data.csv"),
        ("108", "ran", "lima-proof.pdf"),
        ("", "unidentified", ""),
    ]


def test_a_bad_archive_affects_its_own_row_only(course, monkeypatch):
    monkeypatch.setattr(returned_files, "MAX_INNER_BYTES", 100_000)
    nested = make_zip({"a.ipynb": course.make_notebook("mike")})
    for _ in range(6):
        nested = make_zip({"again.zip": nested})
    files = {
        "alfa-bravo.zip": make_zip({"zeros": bytes(200_000)}),
        "india-kilo.zip": make_zip({"a.ipynb": "{}"})[:-30],
        "lima.ipynb": course.make_notebook("lima"),
        "mike.zip": nested,
    }
    course.hand_in({"all.zip": make_zip(files)})
    statuses = {row["id"]: row["status"] for row in course.grade() if row["file"]}
    assert statuses == {"101": "corrupt", "107": "corrupt", "108": "ran", "109": "corrupt"}


def test_numbers_in_ordinary_names_are_no_platform_prefix(course, readable_files):
    course.hand_in(
        {
            "exercise_2_5_lima.ipynb": course.make_notebook("lima"),
            "exercise_2_5_mike.ipynb": course.make_notebook("mike"),
            "india-kilo/work.ipynb": course.make_notebook("india-kilo"),
            "india-kilo/data_2027_01_08.csv": b"1",
        }
    )
    assert {row["notes"] for row in course.grade("--jobs", "1")} == {""}
    assert readable_files == [("", []), ("", []), ("", ["data_2027_01_08.csv"])]


def get_statuses(rows):
    return [(row["id"], row["status"]) for row in rows if row["status"] != "missing"]


@pytest.mark.parametrize(
    ("uploads", "expected"),
    [
        (  # a reversed name is another student
            {"Delta Echo_1/a.ipynb": "echo-delta"},
            [("103", "unresolved"), ("104", "unresolved"), ("", "conflict")],
        ),
        (  # unless the site writes last names first
            {"Delta Echo_1/a.ipynb": "echo-delta", "Kilo India_2/a.ipynb": "india-kilo"},
            [("104", "ran"), ("107", "ran")],
        ),
        (  # two namesakes upload one notebook
            {"Golf Hotel_1/a.ipynb": "golf-hotel-105", "Golf Hotel_2/a.ipynb": "golf-hotel-105"},
            [("105", "unresolved"), ("106", "unresolved"), ("", "conflict"), ("", "conflict")],
        ),
        (  # a mention of a classmate does not outweigh the prefix and the content
            {"India Kilo_1/with help from Lima.ipynb": "india-kilo"},
            [("107", "ran")],
        ),
        (  # but the classmate's own file name does
            {"India Kilo_1/lima.ipynb": "india-kilo", "India Kilo_1/proof.pdf": None},
            [("107", "unresolved"), ("108", "unresolved"), ("", "conflict")],
        ),
        ({"Lima_1/proof.pdf": None}, [("108", "no notebook")]),
    ],
)
def test_moodle_uploads_in_an_inner_archive(course, uploads, expected):
    files = {
        name.replace("/", "_assignsubmission_file/"): course.make_notebook(stem)
        if stem
        else b"%PDF"
        for name, stem in uploads.items()
    }
    course.hand_in({"all.zip": make_zip({"group.zip": make_zip(files)})})
    assert get_statuses(course.grade()) == expected


def test_attachments_keep_the_names_that_the_code_uses(course, readable_files):
    files = {"work.ipynb": course.make_notebook("lima"), "Untitled.ipynb": b'{"cells": []}'}
    # An archive as macOS writes it: decomposed UTF-8 names without the UTF-8 flag.
    archive = make_zip(files | {"aXXb.csv": b"1"}).replace(b"aXXb", "a\u0303b".encode())
    course.hand_in({"lima_108_1_work.zip": archive, "lima_108_2_util-1.py": b""})
    assert get_statuses(course.grade()) == [("108", "ran")]
    expected = ["util-1.py", "util.py", "work.zip/Untitled.ipynb", "work.zip/ãb.csv"]
    assert readable_files == [("work.zip", expected)]

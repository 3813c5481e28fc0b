"""Class lists as teachers export them."""

import csv
from pathlib import Path

import openpyxl
import pytest

from companion_tools.classroom.class_list import read_class_list
from companion_tools.classroom.students import Student, assign_stems


def read_names(path):
    return {stem: student.name for stem, student in assign_stems(read_class_list(path)).items()}


@pytest.mark.parametrize(
    "text",
    [
        "Aluno Um\r\n\r\nAluna Três\r\n",
        "\ufeffName\nAluno Um\nAluna Três",
        "Statistics 2;;\n;;\nID;NAME;Group\n1;Aluno Um;a\n2;Aluna Três;b\n",
        'Last name,First name\nUm,Aluno\n"Três",Aluna\n',
        "Vorname;Nachname;Matrikelnummer\nAluno;Um;1\nAluna;Três;2\n",
        "Name;Vorname\nUm;Aluno\nTrês;Aluna\n",
        "Name,First name\nAluno Um,Aluno\nAluna Três,Aluna\n",
        "Prénom,Nom\nAluno,Um\nAluna,Três\n",
    ],
)
def test_class_lists_as_people_save_them(text, tmp_path):
    (tmp_path / "class.csv").write_bytes(text.encode())
    assert read_names(tmp_path / "class.csv") == {
        "aluno-um": "Aluno Um",
        "aluna-tres": "Aluna Três",
    }


def test_namesakes_and_unsafe_names(tmp_path):
    path = tmp_path / "class.csv"
    path.write_text("name,id\nA,1\na,2\n../B,3\n")
    assert list(read_names(path)) == ["a-1", "a-2", "b"]
    for text, message in ("A\na", "twice"), ("1,A\n2,B", "Add a header"):
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            read_names(path)


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("canvas_gradebook.csv", ["Bravo, Alfa", "Delta, Charlie"]),
        ("moodle_namesakes.csv", [f"Alfa Bravo (ab{i}@example.org)" for i in (1, 2)]),
        ("name_surname.csv", ["Alfa Bravo", "Charlie Delta"]),
        ("github_roster.csv", ["Alfa Bravo", "Charlie Delta"]),
        ("excel_cp1252.csv", ["Âmbar Açaí", "Ômega Pão"]),
    ],
)
def test_exported_class_lists(file_name, expected):
    assert list(read_names(Path(__file__).parent / "class_lists" / file_name).values()) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Nome,Sobrenome,Número de identificação,Endereço de email\nAluno,Um,7,a@example.org"
        "\nDois,-,,",
        "Nombre;Apellido(s);Número de ID;Dirección de correo\nAluno;Um;7;a@example.org\nDois;;;",
        "Student,ID,Email\n  Pontos possíveis,,\nAluno Um,7,a@example.org\nDois,,\n"
        '"Student, Test",9,',
    ],
)
def test_translated_headings_single_names_and_service_rows(text, tmp_path):
    expected = [Student("Aluno Um", "7", "a@example.org"), Student("Dois")]
    (tmp_path / "class.csv").write_text(text, "utf-16")
    assert read_class_list(tmp_path / "class.csv") == expected
    workbook = openpyxl.Workbook()
    for row in csv.reader(text.split("\n"), delimiter=";" if ";" in text else ","):
        workbook.active.append([int(cell) if cell.isdecimal() else cell or None for cell in row])
    workbook.save(tmp_path / "class.xlsx")
    assert read_class_list(tmp_path / "class.xlsx") == expected


def test_row_with_an_id_and_no_name_raises_value_error(tmp_path):
    (tmp_path / "class.csv").write_text("name,id\nAluno Um,1\n,2\n")
    with pytest.raises(ValueError, match="line 3 has '2' and no name"):
        read_class_list(tmp_path / "class.csv")

"""Reads a class list, as Moodle, Canvas, GitHub Classroom and spreadsheets export it."""

import re
from pathlib import Path

from companion._validation import check_size_limit
from companion.datasets.readers.grids import Grid, make_grid, normalize_heading
from companion.datasets.readers.sources import Content, load_content
from companion_tools.classroom.students import Student

MAX_STUDENTS = 2000
# Normalised headings in English, Portuguese, Spanish, French and German, by preference.
FULL_NAME = (
    "fullname", "studentname", "nomecompleto", "nomedoaluno", "nomedoestudante", "nombrecompleto",
    "apellidosynombre", "nombreyapellidos", "name", "names", "nome", "nombre", "nombres", "student",
    "students", "aluno", "aluna", "estudante", "alumno", "alumna", "estudiante", "nom",
)  # fmt: skip
FIRST_NAME = (
    "firstname", "givenname", "forename", "primeironome", "nomeproprio", "prenom", "vorname",
    "name", "nome", "nombre", "nombres",
)  # fmt: skip
LAST_NAME = (
    "lastname", "surname", "familyname", "sobrenome", "ultimonome", "apelido", "apellido",
    "apellidos", "primerapellido", "apellidopaterno", "segundoapellido", "apellidomaterno", "nom",
    "nomdefamille", "nachname",
)  # fmt: skip
IDENTIFIER = (
    "studentid", "idnumber", "studentnumber", "id", "matricula", "numerodeidentificacao",
    "numerodeid", "numerousp", "nusp", "ra", "dni", "matrikelnummer", "orgdefinedid", "sisuserid",
    "sisloginid", "identifier", "username", "githubusername",
)  # fmt: skip
EMAIL = (
    "emailaddress", "email", "enderecodeemail", "direcciondecorreo", "correoelectronico", "correo",
    "adressedecourriel", "emailadresse",
)  # fmt: skip
SERVICE_ROW = re.compile(
    r"points possible|pontos poss[ií]veis|puntos posibles|student, test|test student"
    r"|(aluno|estudante),? (de )?teste|teste, (aluno|estudante)( de)?|estudiante,? de prueba"
    r"|(de )?prueba, estudiante( de)?|overall average|m[eé]dia geral|promedio general",
    re.IGNORECASE,
)


def read_class_list(path: Path, encoding: str | None = None) -> list[Student]:
    """The students of the class list at `path`, in file order.

    The list is a table with a column of names, or has one name a line. `encoding` is detected if
    it is None. A gradebook's service rows and its test student are left out.
    """
    content = load_content(path, encoding)
    name_headings = {*FULL_NAME, *FIRST_NAME, "identifier"}
    grid = make_grid(content, lambda headings: bool(headings & name_headings))
    has_header = grid.separator != " " and name_headings.intersection(grid.headings)
    students = _read_table(grid) if has_header else _read_lines(content)
    students = [student for student in students if not SERVICE_ROW.fullmatch(student.name)]
    if not students:
        raise ValueError(f"{path.name} lists no student")
    check_size_limit("the number of students", len(students), MAX_STUDENTS, "split the class")
    return students


def _read_table(grid: Grid) -> list[Student]:
    grid.check_rows(allow_short_rows=True)
    has_last_name = bool(grid.find_columns(LAST_NAME))
    students = []
    for index, row in enumerate(grid.cells.tolist()):
        cells = dict(zip(map(normalize_heading, reversed(grid.header)), map(str, reversed(row))))
        full_name, first_name, identifier, email = (
            next(filter(None, map(cells.get, headings)), "")
            for headings in (FULL_NAME, FIRST_NAME, IDENTIFIER, EMAIL)
        )
        name = full_name or first_name
        if has_last_name:
            parts = [first_name, *(cells.get(heading, "") for heading in LAST_NAME)]
            name = " ".join(part for part in parts if part not in ("", "-", ".")) or name
        elif first_name not in cells.get("name", first_name):  # "Name" beside a first name
            name = f"{first_name} {cells['name']}"
        # GitHub Classroom leaves `name` empty until a student links an account.
        name = " ".join((name or cells.get("identifier", "")).split())
        if name:
            students.append(Student(name, identifier, email))
        elif identifier or email:
            raise ValueError(f"{grid.describe_row(index)} has {identifier or email!r} and no name")
    return students


def _read_lines(content: Content) -> list[Student]:
    lines = content.text.split("\n") if content.rows is None else map("\t".join, content.rows)
    names = [line.strip("\t;, ") for line in lines]
    for name in names:
        if re.search(r"[\t;,]", name) and not re.fullmatch(r'"[^"]*"', name):
            raise ValueError(
                f"{content.name}: {name!r} has several columns. Add a header with a column 'name', "
                "or 'first name' and 'last name'; or give one name a line and nothing else"
            )
    return [Student(" ".join(name.strip('"').split())) for name in names if name]

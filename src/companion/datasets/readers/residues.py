"""FASTA, A3M, PIR and Stockholm text of proteins or nucleotides."""

import re
from collections import Counter
from collections.abc import Iterable

from companion._validation import check_size_limit, format_value

MAX_SEQUENCES = 1_000_000
UPPER_CASE = bytes.maketrans(bytes(range(97, 123)), bytes(range(65, 91)))
A3M_ANNOTATIONS = "ss_pred", "ss_conf", "ss_dssp", "sa_dssp"
UNSUPPORTED_FORMATS = {
    "FASTQ": r"@.*\n[A-Za-z]+\n\+",
    "GenBank": r"LOCUS  |(ORIGIN\s+)?1( [a-z]{10}){6}\n +61 ",
    "EMBL or UniProt text": r"ID   \w.*[.;]\n",
    "Clustal": r"CLUSTAL|MUSCLE \(",
    "NEXUS": r"#NEXUS",
    "PHYLIP": r"\d+ +\d+\n[A-Za-z]\S* +[A-Za-z-]{10}",
}


def make_unique(names: Iterable[str]) -> list[str]:
    """`names` with " (2)", " (3)", ... appended to the repetitions."""
    counts: Counter[str] = Counter()
    unique: dict[str, None] = {}
    for name in names:
        candidate = name
        while candidate in unique:
            counts[name] += 1
            candidate = f"{name} ({counts[name] + 1})"
        unique[candidate] = None
    return list(unique)


def detect_residue_format(text: str, name: str) -> str | None:
    """Return "FASTA", "Stockholm" or None. Other sequence formats raise ValueError."""
    head = text[:20_000].lstrip()
    for format_name, pattern in UNSUPPORTED_FORMATS.items():
        if re.match(pattern, head):
            raise ValueError(f"{name} is in the format {format_name}; convert it to FASTA")
    if re.match(r"(?i)#\s*STOCKHOLM", head):
        return "Stockholm"
    return "FASTA" if re.match(r"(\s*[;#].*\n)*\s*>|.*\n\s*>.*\n\s*[A-Za-z*-]+\s", head) else None


def parse_fasta(text: str, name: str) -> dict[str, str]:
    """The sequences of the FASTA `text` by name. Messages call the text by `name`."""
    check_size_limit("the number of sequences", text.count(">"), MAX_SEQUENCES, "split the file")
    if not text.startswith(">") or re.search(r"\n[;# \t]", text):
        text = re.sub(r"(?m)^(?:[ \t]*[;#].*|[ \t]+)", "", text).lstrip()
    if not text.startswith(">"):
        cause = f"remove {format_value(text[:100].partition('\n')[0])}" if text else "it is empty"
        raise ValueError(f"{name} must begin with a '>' line, as FASTA does; {cause}")
    records = [record.partition("\n") for record in text[1:].split("\n>")]
    if all(re.match(r"(P1|F1|D[LC]|R[LC]|N[13]|XX);", title) for title, _, _ in records):
        # In PIR, the line below a title is a description.
        records = [(title[3:], "", body.partition("\n")[2]) for title, _, body in records]
    records = [record for record in records if not record[0].startswith(A3M_ANNOTATIONS)]
    titles = [title.strip() or str(number) for number, (title, _, _) in enumerate(records, 1)]
    names = [title.split(None, 1)[0] for title in titles]
    if len(set(names)) < len(names):
        names = make_unique(titles)
    return _clean_residues(dict(zip(names, (body for _, _, body in records))), name)


def parse_stockholm(text: str, name: str) -> dict[str, str]:
    """The sequences of the Stockholm alignment `text` by name."""
    if not re.match(r"\s*#\s*STOCKHOLM", text, re.IGNORECASE):
        found = format_value(text[:40]) if text.strip() else "an empty file"
        raise ValueError(f"{name} must begin with '# STOCKHOLM 1.0'; got {found}")
    check_size_limit("the number of lines", text.count("\n"), 3 * MAX_SEQUENCES, "split the file")
    alignment, *remainder = re.split(r"\n[ \t]*//", text, maxsplit=1)
    if not remainder:
        raise ValueError(f"{name} lacks its final '//'")
    if remainder[0].strip():
        raise ValueError(f"{name} continues after '//'; keep one alignment a file")
    blocks: dict[str, list[str]] = {}
    for number, line in enumerate(alignment.split("\n"), 1):
        if (fields := line.split()) and not fields[0].startswith("#"):
            if len(fields) != 2:
                raise ValueError(
                    f"{name}, line {number}: expected a name and residues; got {format_value(line)}"
                )
            blocks.setdefault(fields[0], []).append(fields[1])
    rows = {label: "".join(parts) for label, parts in blocks.items()}
    if len(lengths := {len(row): label for label, row in rows.items()}) > 1:
        raise ValueError(f"the rows of {name} differ in length: {format_value(lengths)}")
    return _clean_residues(rows, name)


def _clean_residues(rows: dict[str, str], name: str) -> dict[str, str]:
    """Convert `rows` in place to capitals, without alignment gaps or a final stop."""
    if not rows:
        raise ValueError(f"{name} holds no sequence")
    for label, row in rows.items():
        residues = row.replace("\xa0", " ").encode(errors="replace")
        residues = residues.translate(UPPER_CASE, b" \t\n-.~").rstrip(b"*")
        if not (residues.replace(b"*", b"").isalpha() or residues.isdigit()):
            invalid = re.search(r"[^A-Za-z*\s.~-]", row)
            cause = f"holds {invalid[0]!r}, which is no residue" if invalid else "is empty"
            raise ValueError(f"{name}: the sequence {label!r} {cause}")
        rows[label] = residues.decode()
    return rows

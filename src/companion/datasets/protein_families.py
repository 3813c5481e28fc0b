"""The protein families of Table 3.1, and the results of the experiment on the full database."""

import csv
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from companion._validation import Seed, format_value, make_rng, validate_choice
from companion.datasets.readers import read_fasta
from companion.datasets.readers.sources import Source
from companion.results import Table

__all__ = ["swiss_prot", "ProteinSet", "protein_results"]
DATA = files("companion.datasets") / "data"
RESULTS = {
    "printed": "protein_table_printed.csv",
    "study": "protein_study.csv",
    "tuning": "protein_tuning.csv",
}


@dataclass(frozen=True, eq=False, repr=False)
class ProteinSet:
    """Whole proteins by accession in `sequences`. ``domains[family][accession]`` holds the slices
    of a member that match the family."""

    sequences: Mapping[str, str]
    domains: Mapping[str, Mapping[str, tuple[slice, ...]]]

    @property
    def families(self) -> tuple[str, ...]:
        return tuple(self.domains)

    def members(self, family: str) -> dict[str, str]:
        """The family's proteins, by accession."""
        names = self.domains[validate_choice("family", family, self.families)]
        return {name: self.sequences[name] for name in names}

    def others(self, *families: str) -> dict[str, str]:
        """The proteins outside these families, or outside every family if none is named."""
        members = set().union(*map(self.members, families or self.families))
        return {name: text for name, text in self.sequences.items() if name not in members}

    def split(self, family: str, rng: Seed = None) -> tuple[dict[str, str], dict[str, str]]:
        """A random four fifths of the members for training, and the fifth that is held out."""
        members = list(self.members(family).items())
        is_held_out = make_rng(rng).permutation(len(members)) < round(len(members) / 5)
        training = dict(member for member, out in zip(members, is_held_out) if not out)
        return training, dict(member for member, out in zip(members, is_held_out) if out)

    def __repr__(self) -> str:
        member_count = len(self.sequences) - len(self.others())
        return (
            f"<{len(self.sequences):,} proteins, {member_count:,} in {len(self.families)} families>"
        )


def swiss_prot(database: Source | None = None) -> ProteinSet:
    """The members of the 20 families of Table 3.1, and one in 15 of the other proteins.

    For all 46,871 proteins, pass the path of the repository's file in `data/proteins`. This is a
    reconstruction of the textbook's data, with labels assigned by HMMER. Credit: the UniProt
    Consortium (CC BY 4.0) and Pfam (CC0).

    >>> len(swiss_prot().members("AAA"))
    135
    """
    source = (DATA / "proteins.fasta.gz").read_bytes() if database is None else database
    sequences = read_fasta(source)
    domains: dict[str, dict[str, tuple[slice, ...]]] = {}
    for row in _read_rows("protein_labels.csv"):
        if row["accession"] not in sequences:
            raise ValueError(
                f"database must hold every member; {format_value(row['accession'])} is missing"
            )
        ends = [part.split("-") for part in row["domains"].split()]
        spans = tuple(slice(int(first) - 1, int(last)) for first, last in ends)
        domains.setdefault(row["family"], {})[row["accession"]] = spans
    return ProteinSet(sequences, domains)


def protein_results(name: str = "study") -> Table:
    """A stored table about the full database.

    "printed" is the textbook's Table 3.1. The other two are written by
    ``python -m companion_tools.protein_table``: "study" has a row for each family, split and
    method, and "tuning" one for each setting that was tried for `proteins.SegmentScorer`.

    >>> protein_results("printed")["size"][:3]
    (515, 36, 12)
    """
    rows = _read_rows(RESULTS[validate_choice("name", name, RESULTS)])
    text_columns = "family", "half", "method"
    return Table.from_rows(
        [{k: v if k in text_columns else json.loads(v) for k, v in row.items()} for row in rows]
    )


def _read_rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / name).read_text(encoding="utf-8-sig").splitlines()))

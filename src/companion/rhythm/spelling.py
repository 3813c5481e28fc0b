"""The syllables and the stress of one Portuguese word, read from its spelling."""

import itertools
import re

VOWELS = "aeiouyáéíóúâêôãõàèìòùü"

# Every syllable has one nucleus. Vowel letters that act as consonants match first, uncaptured.
_NUCLEUS = re.compile(
    rf"""
    (?: [qg][uü] | ^y ) (?= [{VOWELS}] )          # que, água, Yara
    | (?P<nucleus>
        ã[eio] | õe | ao (?= s?$ )                # mãe, pão, põe, ao
      | iu$                                       # viu, sa-iu; but di-ur-no
      | (?! i | uu                                # a suffix keeps its own vowel:
          | ui (?: dade | dor | [çnr] )           # con-ti-nu-i-da-de, in-clu-i-rá,
          | ai (?: ment | r[áã] | r[ií]a ) )      # ca-i-men-to, sa-i-ri-a
        [{VOWELS}] [iuy]                          # pai, céu, muito, unless the i or u is...
        (?! nh | u$                               # ra-i-nha, ca-iu
          | (?! rr ) [lmnrz] (?! [{VOWELS}] ) )   # ...closed by a consonant: ca-ir, a-in-da
      | [{VOWELS}]
    )
    """,
    re.VERBOSE,
)
_ONSET = re.compile(r"(?:[bcdfgptv]r|[bcfgpt]l|[clnpst]h|[qg][uü]|.)?$")
_ACCENT = re.compile("[áéíóúâêô]")
_UNSTRESSED_ENDING = re.compile("(?<![ãõ])(?:[aeo]s?|[ae]m|ens)$")


def split_syllables(word: str) -> list[str]:
    """Split a lowercase `word` into syllables. Rising vowel pairs are split, as in dictionaries:
    *his-tó-ri-a*."""
    nuclei = [match for match in _NUCLEUS.finditer(word) if match["nucleus"]]
    starts = [0]
    for previous, nucleus in itertools.pairwise(nuclei):
        onset = _ONSET.search(word, previous.end(), nucleus.start())
        starts.append((onset or nucleus).start())
    return [word[start:stop] for start, stop in itertools.pairwise([*starts, len(word)])]


def find_stress(syllables: list[str]) -> int:
    """Return the index of the stressed syllable: the one with an acute or circumflex accent; else
    the penultimate if the word ends in -a, -e, -o (with or without s), -am, -em or -ens; else the
    last."""
    for index in reversed(range(len(syllables))):
        if _ACCENT.search(syllables[index]):
            return index
    is_penultimate = len(syllables) > 1 and _UNSTRESSED_ENDING.search(syllables[-1])
    return len(syllables) - (2 if is_penultimate else 1)

"""Text normalisation: tokens, with numbers and abbreviations expanded, and sentence ends."""

import itertools
import re
import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from companion._validation import format_value
from companion.rhythm.spelling import VOWELS

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

END = "."


def _parse_expansions(entries: str) -> dict[str, str]:
    return dict(entry.strip().split(" ", 1) for entry in entries.split(","))


# The full stop after one of these, or after an initial, does not end the sentence.
ABBREVIATIONS = _parse_expansions("""
    sr senhor, srs senhores, sra senhora, sras senhoras, srta senhorita, dr doutor, drs doutores,
    dra doutora, prof professor, profa professora, eng engenheiro, exa excelência,
    exmo excelentíssimo, exma excelentíssima, sto santo, sta santa, av avenida, pág página,
    págs páginas, art artigo, cap capítulo, vol volume, séc século, tel telefone, ex exemplo,
    cf confira, ltda limitada, lda limitada, jr júnior, etc et cétera""")
UNITS = _parse_expansions("""
    km quilómetros, m metros, cm centímetros, mm milímetros, kg quilos, g gramas, l litros,
    ml mililitros, h horas, min minutos""")
CURRENCIES = _parse_expansions("r$ reais, us$ dólares, $ dólares, € euros, £ libras")
SIGNS = _parse_expansions("% por cento, & e, + mais, = igual a, § parágrafo, ° graus, @ arroba")
LETTERS = _parse_expansions("""
    a á, b bê, c cê, ç cê, d dê, e é, f efe, g gê, h agá, i i, j jota, k cá, l ele, m eme, n ene,
    o ó, p pê, q quê, r erre, s esse, t tê, u u, v vê, w dáblio, x xis, y ípsilon, z zê""")
MONTHS = "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro"
_ROMAN_VALUES = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}

_LETTER = r"[^\W\d_ºª]"
_AMOUNT = r"(?:\d{1,3}(?:\ \d{3}(?!\d))+|\d+)(?:[.,]\d+)*"
_TOKEN = re.compile(
    rf"""
      (?P<date> (?P<day>\d\d?) / (?P<month>0?[1-9]|1[0-2]) / (?P<year>\d{{4}}|\d\d) \b )
    | (?P<ordinal> (?P<rank>\d{{1,3}}) (?: \.?º | \.° | \.?(?P<feminine>ª) ) )
    | (?P<price> (?P<currency> r\$ | us\$ | [$€£] ) \ ? (?P<cost>{_AMOUNT})
                 (?P<scale> \ (?:mil|[mb]ilhão|[mb]ilhões) \b )? )
    | (?P<number> (?P<amount>{_AMOUNT}) (?: \ ? (?P<unit>{"|".join(UNITS)}) (?!{_LETTER}) )? )
    | (?P<numero> n \.? [º°] )
    | (?P<title> (?P<stem>{_LETTER}+) \.? (?P<superscript>[ºª]) (?: \. (?!\.) )? )
    | (?P<abbreviation> (?! etc\. (?! \ ?[,;:)] ) )  # only "etc." can end a sentence
                 (?: {"|".join(ABBREVIATIONS)} | [a-z] ) \. (?!\.) )
    | (?P<word> {_LETTER}+ (?: -{_LETTER}+ )* )
    | (?P<sign> [{re.escape("".join(SIGNS))}$€£] )
    | (?P<end> [.!?]+ | \n [^\S\n]* \n )
    """,
    re.VERBOSE,
)
# Excludes vi and li, which are far more frequent as verbs than as numerals.
_ROMAN = re.compile(r"(?!vi$|li$)(?=..)c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})")


def split_words(text: str) -> list[str]:
    """Return the spoken words of `text` in lower case, with their hyphens, and one `END` after
    each sentence."""
    expansions: dict[str, list[str]] = {}
    words = [END]
    for token in _TOKEN.finditer(normalize_text(text) + " " + END):
        if token[0] not in expansions:
            expansions[token[0]] = _expand_token(token).split()
        if token.lastgroup != "end" or words[-1] != END:
            words += expansions[token[0]]
    return words[1:]


def normalize_text(text: str) -> str:
    """Return `text` case-folded, in NFC, and without line breaks after hyphens inside words."""
    text = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).upper().casefold())
    text = text.translate({ord(char): _normalize_character(char) for char in set(text)})
    return re.sub(r"(?<=\w)-\r?\n(?=\w)", "-", text)


def _normalize_character(character: str) -> str:
    """Remove foreign accents, apostrophes and format characters; map variants to a base letter."""
    if character in VOWELS + "çºª":
        return character
    if character in "'’ʼ´`" or unicodedata.category(character) in ("Mn", "Cf"):
        return ""
    base = itertools.filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", character))
    return "".join(base).lower().translate(str.maketrans("‐æœøłđðþ", "-eeolddt"))


def _expand_token(token: re.Match[str]) -> str:
    """Return the spoken form of a match of `_TOKEN`, as words separated by spaces."""
    match token.lastgroup:
        case "date":
            month = MONTHS.split()[int(token["month"]) - 1]
            return f"{_spell_integer(token['day'])} de {month} de {_expand_number(token['year'])}"
        case "ordinal":
            gender = "feminine" if token["feminine"] else "masculine"
            return _spell_integer(token["rank"], f"ordinal-{gender}")
        case "price":
            currency = CURRENCIES[token["currency"]]
            return f"{_expand_number(token['cost'])}{token['scale'] or ''} {currency}"
        case "number":
            return f"{_expand_number(token['amount'])} {UNITS.get(token['unit'], '')}"
        case "numero":
            return "número"
        case "title":
            return _expand_word(token["stem"] + unicodedata.normalize("NFKC", token["superscript"]))
        case "abbreviation":
            return (ABBREVIATIONS | LETTERS)[token[0][:-1]]
        case "word":
            return "-".join(map(_expand_word, token[0].split("-")))
        case "sign":
            return (SIGNS | CURRENCIES)[token[0]]
    return END


def _expand_word(word: str) -> str:
    """Expand a Roman numeral, an abbreviation or a word with no vowel; return others unchanged."""
    if word.strip(VOWELS + "".join(LETTERS)):
        raise ValueError(f"text must be in Latin letters; got the word {format_value(word)}")
    if _ROMAN.fullmatch(word):
        pairs = itertools.pairwise([*map(_ROMAN_VALUES.__getitem__, word), 0])
        return _spell_integer(sum(v if v >= following else -v for v, following in pairs))
    if word in ABBREVIATIONS and word != "ex":  # Without a full stop, "ex" is the prefix.
        return ABBREVIATIONS[word]
    if re.search(f"[{VOWELS}]", word):
        return word
    return UNITS[word] if word in UNITS and word[1:] else " ".join(map(LETTERS.__getitem__, word))


def _expand_number(digits: str) -> str:
    """Spell out `digits`. A full stop or a space before three digits is a thousands separator."""
    text = re.sub(r"[. ](?=\d{3}(?!\d))", "", digits)
    text = text.replace(".", " ponto ").replace(",", " vírgula ")
    # Numbers with a leading zero or more than 15 digits are spelled digit by digit.
    text = re.sub(r"\b(?:0\d*|\d{16,})", lambda match: " ".join(match[0]), text)
    return re.sub(r"\d+", lambda match: _spell_integer(match[0]), text)


@lru_cache(maxsize=4096)
def _spell_integer(number: int | str, ruleset: str = "cardinal-masculine") -> str:
    return _load_engine().format_number(int(number), ruleset_names=[f"spellout-{ruleset}"]).text


@cache
def _load_engine() -> "RbnfEngine":
    """Load the CLDR number rules on first use, since importing `unicode_rbnf` is slow."""
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language("pt")

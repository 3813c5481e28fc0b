import pickle
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import chains, rhythm
from companion.rhythm import encoding
from rhythm.oracles import encode_words

# The stressed syllable is in capitals.
WORDS = """
    me-NI-no co-MEU ca-FÉ LÂM-pa-da a-MOR ju-IZ pa-PEL a-QUI u-ru-BU jar-DIM a-TUNS bom-BOM
    FA-lam HO-mens tam-BÉM ir-MÃ ir-MÃOS co-ra-ÇÕES ÓR-fão ÍM-pa-res CÃI-bra PÕEM mão-ZI-nha
    cris-tã-MEN-te PAI CÉU MUI-to gra-TUI-to BAIR-ro AU-la TREI-no i-DEI-a PRAI-a fei-U-ra
    ra-I-nha a-IN-da ca-IR ra-IZ ra-UL ru-IM sa-Í-da sa-Ú-de pa-ÍS pa-Í-ses xi-I-ta
    par-TIU sa-IU ca-IU con-clu-IU pos-SUI pos-SU-em sa-IR-mos sa-i-RI-a in-clu-i-RÁ di-UR-no
    con-ti-nu-i-DA-de cons-ti-tu-i-ÇÃO his-TÓ-ri-a DI-a VO-o LE-em po-E-ta le-ÃO CAOS
    Á-gua QUAIS i-GUAIS GUER-ra a-GU-do fre-QÜEN-te a-ve-ri-GUOU pa-ra-GUAI à-QUE-le
    CAR-ro PAS-so nas-CER FI-lho CHU-va a-BRIR a-TLE-ta RIT-mo PNEU pers-pec-TI-va YA-ra
"""


@pytest.mark.parametrize("marked", WORDS.split())
def test_syllables_and_stress(marked):
    parts = marked.split("-")
    encoded = rhythm.encode("".join(parts).lower())
    assert encoded.syllables == (*map(str.lower, parts), ".")
    assert encoded.stress.tolist() == [*map(str.isupper, parts), False]


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("O menino já comeu o doce.", "20103212104"),
        ("Foi ao mar e à serra.", "3 21 2010 4"),
        ("Para o mar, pela ponte.", "2001 2010 4"),
        ("Ele se lavou. Lavou-se.", "30 201 4 210 4"),
        ("Viu-a. Fê-lo. Dão-no-la.", "30 4 30 4 300 4"),
        ("Lembrávamo-nos.", "21000 4"),
        ("Dar-lhe-ei. Dir-se-ia.", "201 4 2010 4"),
        ("guarda-chuva", "30 30 4"),
        ("cor-de-rosa", "3 210 4"),
        ("bem-te-vi, dia-a-dia", "3 21 30 210 4"),
        ("ex-rei", "3 3 4"),
        ("Para-se.", "300 4"),
        ("Ele disse que...", "30 30 3 4"),
        ("Mas para?", "210 4"),
        ("Sim?! Não… «Talvez.»", "3 4 3 4 21 4"),
        ("Sim; não: talvez (sim) — não", "3 3 21 3 3 4"),
        ("Título\n\nO\ntexto", "300 4 210 4"),
        ("", ""),
        (" ...?! ", ""),
    ],
)
def test_phonological_words(text, symbols):
    assert str(rhythm.encode(text)) == symbols.replace(" ", "")


@pytest.mark.parametrize(
    ("text", "expansion"),
    [
        ("Em 1994.", "em mil novecentos e noventa e quatro"),
        ("1.200.000 ou 10 000", "um milhão e duzentos mil ou dez mil"),
        ("3,05% e 2.5", "três vírgula zero cinco por cento e dois ponto cinco"),
        ("Fez 7. Saiu", "fez sete. saiu"),
        ("1" * 16, "um " * 16),
        ("01/05/2000", "um de maio de dois mil"),
        ("R$ 5 milhões, 20€", "cinco milhões reais vinte euros"),
        ("o 1.º, a 22ª, o 6.°, 30°", "o primeiro a vigésima segunda o sexto trinta graus"),
        ("3 km às 10h30", "três quilómetros às dez horas trinta"),
        ("séc. XIX, vi e li", "século dezenove vi e li"),
        ("O Sr. Dr. J. A. Silva", "o senhor doutor jota á silva"),
        ("A Sr.ª Ana, Exª. e Sra Eva, n.º 2", "a senhora ana excelência e senhora eva número dois"),
        ("pão, etc., sal, etc. Fim", "pão et cétera sal et cétera. fim"),
        ("A TV. Fim", "a tê vê. fim"),
        ("d'água, d’água", "dágua dágua"),
        ("deu-\nlhe, deu\u2011lhe, pa\u00adla\u00advra", "deu-lhe deu-lhe palavra"),
        ("\ufeffﬁm, Ñandú, Søren", "fim nandú soren"),
    ],
)
def test_numbers_and_abbreviations_are_expanded(text, expansion):
    assert rhythm.encode(text).syllables == rhythm.encode(expansion).syllables
    assert rhythm.encode(text) == rhythm.encode(expansion)


CLITICS = {"o": 1, "de": 1, "que": 1, "para": 2, "às": 1}
HOSTS = {"sol": (1, 0), "casa": (2, 0), "jacaré": (3, 2), "música": (3, 0), "amávamo-los": (5, 1)}
word = st.tuples(st.lists(st.sampled_from(list(CLITICS)), max_size=3), st.sampled_from(list(HOSTS)))


@given(st.lists(st.lists(word, min_size=1, max_size=5), max_size=4))
def test_sentences_equal_the_definition(sentences):
    def get_word_shape(clitics, host):
        return tuple(sum(map(CLITICS.get, clitics)) + n for n in HOSTS[host])

    text = " ".join(
        " ".join(" ".join([*clitics, host]) for clitics, host in s) + "." for s in sentences
    )
    expected = encode_words([[get_word_shape(*word) for word in s] for s in sentences])
    assert str(rhythm.encode(text)) == expected


TEXT_FRAGMENTS = [
    *"abcdeghilmnoqrsuvxyãõéíàüçñßı019ºª°%$€.,-!/'… \n",
    "-lhe",
    "-vo",
    "-ei",
    " de ",
    "sr.",
    "etc",
]


@given(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=40).map("".join))
def test_one_stress_per_word_and_invariance_under_case_and_normal_form(text):
    encoded = rhythm.encode(text)
    assert not any(rhythm.violations(encoded)["count"][1:])
    assert encoded.word_start.sum() == encoded.stress.sum()
    assert len(encoded) == len(encoded.syllables) == len(encoded.words) and all(encoded.syllables)
    for variant in text.upper(), text.title(), unicodedata.normalize("NFD", text):
        assert rhythm.encode(variant).syllables == encoded.syllables
        assert rhythm.encode(variant) == encoded


@given(st.text(max_size=12))
def test_any_unicode_is_encoded_or_raises_value_error(text):
    try:
        assert str(rhythm.encode(text))[-1:] in ("", "4")
    except ValueError as error:
        assert "Latin letters" in str(error)


def test_two_enclitics_after_antepenultimate_stress_violate_first_restriction():
    assert rhythm.violations(rhythm.encode("Dávamo-vo-lo."))["count"] == (1, 0, 0, 0, 0, 0)


def test_unstressed_parameter_replaces_default_words():
    assert str(rhythm.encode("O mar", unstressed=[])) == "334"
    assert str(rhythm.encode("Tão bom", unstressed=rhythm.UNSTRESSED | {"TÃO"})) == "214"


def test_table_has_one_row_per_symbol():
    encoded = rhythm.encode("<b>O mar.")
    assert list(encoded.table())[1:] == [
        {"word": "o", "syllable": "o", "word start": True, "stress": False, "symbol": "2"},
        {"word": "mar", "syllable": "mar", "word start": False, "stress": True, "symbol": "1"},
        {"word": ".", "syllable": ".", "word start": None, "stress": None, "symbol": "4"},
    ]
    assert "<td>mar</td>" in encoded._repr_html_() and "<b>" not in encoded._repr_html_()
    assert "3214" in repr(encoded) and encoded.text == "<b>O mar."


def test_result_is_an_immutable_picklable_sample():
    encoded = rhythm.encode("O menino já comeu o doce. " * 50)
    assert chains.fit_bic(encoded, 3).contexts == chains.fit_bic(str(encoded), 3).contexts
    assert chains.count([encoded, encoded], 1)["3"].tolist() == [0, 0, 100, 0, 0]
    assert np.asarray(encoded)[:3].tolist() == [2, 0, 1]
    restored = pickle.loads(pickle.dumps(encoded))
    assert restored.syllables == encoded.syllables
    for result in encoded, restored:
        with pytest.raises(ValueError, match="read-only"):
            result.codes[0] = 1


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        (b"mar", {}, TypeError, "text must be one string"),
        (["o", "mar"], {}, TypeError, "text must be one string"),
        ("o мир", {}, ValueError, "Latin letters.*мир"),
        ("mar", {"unstressed": "de"}, TypeError, "unstressed"),
        ("mar", {"unstressed": [1]}, TypeError, "unstressed"),
    ],
)
def test_invalid_input_raises_error(text, options, error, message):
    with pytest.raises(error, match=message):
        rhythm.encode(text, **options)


def test_text_over_size_limit_raises_value_error():
    with pytest.raises(ValueError, match="in parts"):
        rhythm.encode("a" * (encoding.MAX_CHARACTERS + 1))

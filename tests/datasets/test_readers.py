"""Every reader, on files as people and spreadsheets save them."""

import bz2
import gzip
import io
import lzma
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import chains, datasets
from companion.datasets.readers import sources

LABELS = ["NA", "n", "</script>", "=1+1", "None", "é", "007", "a,b", 'say "hi"']
DNA = "ACGTTGCAAGCT" * 13


def to_plain_data(result):
    if isinstance(result, datasets.Raster):
        return result.names, result.spikes.astype(int).tolist()
    return {name: list(values) for name, values in result.items()}


# Each reader with a clean file, and what that file holds.
FILES = {
    "fasta": (datasets.read_fasta, ">a\nAC\nGT\n>b\nTT\n", {"a": [*"ACGT"], "b": [*"TT"]}),
    "stockholm": (
        datasets.read_stockholm,
        "# STOCKHOLM 1.0\n#=GF ID x\na A-C\nb t..\n#=GC RF x.x\n\na GT\nb -T\n//\n",
        {"a": [*"ACGT"], "b": [*"TT"]},
    ),
    "text": (datasets.read_text, "0\n1\n1\n0\n", {"1": [*"0110"]}),
    "column": (
        lambda source, **options: datasets.read_column(source, "sky", id="city", **options),
        "city,sky\nRio,sun\nOslo,fog\nRio,névoa\nRio,sun\nRio,sun\nRio,sun\n",
        {"Rio": ["sun", "névoa", "sun", "sun", "sun"], "Oslo": ["fog"]},
    ),
    "table": (
        datasets.read_spike_table,
        "neuron,time\nb,0.5\na,1.25\nb,1300\n",
        {"a": [1.25], "b": [0.5, 1300]},
    ),
    "files": (
        lambda source, **options: datasets.read_spike_files({"a": source}, **options),
        "time\n0.5\n1.25\n1300\n",
        {"a": [0.5, 1.25, 1300]},
    ),
    "raster": (
        datasets.read_raster,
        "time,a,b\n0.5,0,1\n1.0,1,1\n1.5,0,0\n",
        (("a", "b"), [[0, 1], [1, 1], [0, 0]]),
    ),
}
SAVE_VARIANTS = {
    "clean": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n  \n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "separate accents": lambda text: text.replace("é", "e\u0301").encode(),
    "code fence": lambda text: f"```csv\n{text}```\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "pasted": io.StringIO,
    "open file": lambda text: io.BytesIO(text.encode()),
}
SPREADSHEET_VARIANTS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "space after commas": lambda text: text.replace(",", ", "),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "title": lambda text: "Neuron time and sky by city\n\n" + text,
    "padded title": lambda text: "Results,,\n,,\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "trailing separators": lambda text: text.replace("\n", ",\n") + ",,\n,,\n",
}
each_file = pytest.mark.parametrize(("read", "text", "expected"), FILES.values(), ids=FILES)


@each_file
@pytest.mark.parametrize("save", SAVE_VARIANTS.values(), ids=SAVE_VARIANTS)
def test_result_is_independent_of_file_conventions(read, text, expected, save):
    assert to_plain_data(read(save(text))) == expected


@pytest.mark.parametrize("kind", ["column", "table", "files", "raster"])
@pytest.mark.parametrize("change", SPREADSHEET_VARIANTS.values(), ids=SPREADSHEET_VARIANTS)
def test_result_is_independent_of_spreadsheet_dialect(kind, change):
    read, text, expected = FILES[kind]
    assert to_plain_data(read(change(text).encode())) == expected


@each_file
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_encoding_is_detected_or_given(read, text, expected, encoding):
    assert to_plain_data(read(text.encode(encoding))) == expected
    assert to_plain_data(read(text.encode(encoding), encoding=encoding)) == expected


def test_encoding_is_detected_from_the_whole_file():
    text = "sky\n" + "sun\nrain\n" * 30_000 + "névoa\n"
    assert datasets.read_sequences(text.encode(), header=True)["sky"][-1] == "névoa"


@each_file
def test_paths_and_empty_files(read, text, expected, tmp_path):
    (path := tmp_path / "my data (é).TXT").write_text(text, encoding="utf-8")
    assert to_plain_data(read(path)) == to_plain_data(read(str(path))) == expected
    with pytest.raises(ValueError, match="empty|no spike"):
        read(b" \n")


def test_bad_sources():
    with pytest.raises(ValueError, match="StringIO"):
        datasets.read_fasta(">a\nACGT")
    with pytest.raises(TypeError, match="path, bytes or an open file"):
        datasets.read_fasta(None)
    with pytest.raises(ValueError, match="encoding must be"):
        datasets.read_fasta(b">a\nA", encoding="klingon")
    with pytest.raises(ValueError, match="not a readable .xlsx workbook"):
        datasets.read_column(b"PK\x03\x04\x14\x00\x06\x00")  # how a workbook begins


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_damaged_archives(module):
    compressed = module.compress(f">a\n{DNA}".encode())
    for damaged in compressed[:-9], compressed[:12] + bytes(9) + compressed[21:]:
        with pytest.raises(ValueError, match="damaged"):
            datasets.read_fasta(damaged)


def test_decompression_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 100_000)
    compressed = gzip.compress(b">a\n" + b"A" * 20_000_000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="once decompressed, is past the limit of 100,000"):
        datasets.read_fasta(compressed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
    with pytest.raises(ValueError, match="past the limit"):
        datasets.read_text(b"A" * 100_001)
    assert len(datasets.read_text(b"A" * 100_000)["1"]) == 100_000


@given(
    st.dictionaries(
        st.text("abAB|/_.1", min_size=1), st.text("ACDEFGHXacd", min_size=1), min_size=1
    ),
    st.integers(1, 9),
)
def test_fasta_round_trip(records, width):
    wrap = lambda x: "\n".join(x[i : i + width] for i in range(0, len(x), width))
    text = "".join(f">{name} a > b\n{wrap(x)}\n" for name, x in records.items())
    read = datasets.read_fasta(text.encode())
    assert list(read.items()) == [(name, x.upper()) for name, x in records.items()]


def test_fasta_names_and_comments():
    text = b"; old comment\n>run 1\nAC GT*\n; more\n >run 2\n01\n10"
    assert datasets.read_fasta(text) == {"run 1": "ACGT", "run 2": "0110"}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (DNA, {}, [DNA]),
        ("\n".join([DNA[:60], DNA[60:120], DNA[120:]]), {}, [DNA]),
        (f"{DNA * 2}\n{DNA}\n{DNA * 3}", {}, [DNA * 2, DNA, DNA * 3]),
        ("0,1,1;0\t1", {}, ["01101"]),
        ("sun rain NA " * 5, {"missing": []}, [["sun", "rain", "NA"] * 5]),
        ("sun\nrain\n" * 5, {}, [["sun", "rain"] * 5]),
        ("1,5;2;1,5", {"symbols": "words"}, [["1,5", "2", "1,5"]]),
        ("0110 1001", {"symbols": "characters"}, ["01101001"]),
        ("01\n10", {"symbols": "characters", "lines": "separate"}, ["01", "10"]),
        (f"My gene\n\n{DNA}", {"skip": 1}, [DNA]),
        ("acGTAC", {"case": "upper"}, ["ACGTAC"]),
        ("acGTAC", {"case": "keep"}, ["acGTAC"]),
    ],
)
def test_plain_text(text, options, expected):
    assert list(datasets.read_text(text.encode(), **options).values()) == expected


def test_columns():
    read = datasets.read_column
    assert read(b"Sky\nsun\nrain\nsun") == {"Sky": ["sun", "rain", "sun"]}
    assert read(b"Diary\nSky\n1,5\n2\n1,5", "sky") == {"Sky": ["1,5", "2", "1,5"]}
    assert read(b"Saved,today\n,SKY \n0,a\n1,b", "sky") == {"SKY": "ab"}
    assert read(b"x,y\na,1\nb,0", 1) == {"y": "10"}
    assert read(b"x,y\na,Up\nb,up", "y", case="lower") == {"y": ["up", "up"]}
    whole = read(f"id,seq\na,{DNA}\nb,AC GT".encode(), "seq", id="id", cells="sequences")
    assert whole == {"a": DNA, "b": "ACGT"}


def test_labels_stay_text():
    quoted = ['"' + label.replace('"', '""') + '"' for label in LABELS]
    rows = "".join(f"{cell},{i}\n" for i, cell in enumerate(quoted * 3))
    text = f"neuron,time\n{rows}".encode()
    assert datasets.read_column(text, "neuron", missing=[]) == {"neuron": LABELS * 3}
    assert set(datasets.read_spike_table(text)) == set(LABELS)
    raster = "\n".join([",".join(quoted), *[",".join("1" * len(LABELS))] * 10])
    assert datasets.read_raster(raster.encode()).names == tuple(LABELS)
    assert "</script>" not in datasets.read_spike_table(text)._repr_html_()


def test_estimators_accept_reader_results():
    fit = chains.fit_bic(datasets.read_fasta(b">a\nAAAA\n>b\nCCCC"), depth=1, penalty=0.1)
    assert fit.counts["A"].tolist() == [3, 0]


def read_sky(source):
    return datasets.read_column(source, "sky")


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (datasets.read_fasta, "My genes\n>a\nAC", "remove 'My genes'"),
        (datasets.read_fasta, ">a\n>b\nGT", "'a' is empty"),
        (datasets.read_fasta, ">a\n1 acgt", "'1', which is no residue"),
        (datasets.read_fasta, ">a\nAC>b\nGT", "'>', which is no residue"),
        (datasets.read_stockholm, ">a\nAC", "STOCKHOLM"),
        (datasets.read_stockholm, "# STOCKHOLM 1.0\na AC\n", "lacks its final"),
        (datasets.read_stockholm, "# STOCKHOLM 1.0\na AC\nb A\n//", "differ in length"),
        (datasets.read_stockholm, "# STOCKHOLM 1.0\na AC\nGT\n//", "line 3"),
        (datasets.read_stockholm, "# STOCKHOLM 1.0\na AC\n//\n" * 2, "one alignment a file"),
        (datasets.read_text, f"@a\n{DNA}\n+\n{DNA}", "FASTQ"),
        (datasets.read_text, f"My gene\n{DNA}", "header=True"),
        (datasets.read_text, "fog\nsun\nrain\nsun", "header=True"),
        (datasets.read_text, "0110 1001 0110 " * 9, 'symbols="words"'),
        (datasets.read_text, f"{DNA}\n{DNA}", 'lines="join"'),
        (datasets.read_text, "0,1\n1,0\n1,1", "header=True"),
        (datasets.read_text, "acgtACGT", "both 'A' and 'a'"),
        (datasets.read_text, "1,5\n2,5\n1,5", "column=0"),
        (datasets.read_column, "a,b\n1,2", 'column="a" .* or column="b"'),
        (datasets.read_column, "sun\nrain\nsun", "header=False"),
        (datasets.read_column, "Diary\nsky\nsun\nsun", "title"),
        (read_sky, "day,sky\n1,sun\n,fog\n3,sun", "line 3: the cell under 'day' is empty"),
        (read_sky, "day,sky\n1,sun\n2,Sun", "both 'Sun' and 'sun'"),
        (read_sky, "day,sky\n1,sun\n2,5,rain", "line 3.*3 cells"),
        (read_sky, 'day,sky\n1,"sun\n2,rain', "quotation mark"),
        (read_sky, "day,sky\n1,a\nday,sky\n2,a", "line 3 repeats the header"),
        (read_sky, "day,sky\n1,a\n2,b\nTotal,2", "totals"),
        (read_sky, "day,sky\n(n),(code)\n1,a\n2,a", "units"),
        (read_sky, "sky,sky\na,b", "2 columns named 'sky'"),
        (read_sky, "day,sky\n", "no rows"),
        (read_sky, "sky\nACGTACGTA\nACGTACGTAA", 'cells="sequences"'),
        (read_sky, ",,\n,,", "empty"),
    ],
)
def test_invalid_or_ambiguous_input_raises_value_error(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text.encode())


@each_file
@given(pieces=st.lists(st.tuples(st.integers(0, 70), st.text('01a,;\t "\n#.>-', max_size=3))))
def test_corrupted_file_is_read_or_raises_value_error(read, text, expected, pieces):
    for index, piece in pieces:
        text = text[:index] + piece + text[index + 3 :]
    try:
        assert to_plain_data(read(text.encode()))
    except ValueError as error:
        assert any(
            name in str(error) for name in ("the text", "source", "'a'", "neuron", "heading")
        )

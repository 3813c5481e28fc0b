"""Both workbenches in JupyterLab, from the upload to the downloads."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
from playwright.sync_api import expect

from companion import neurons

PAGES = Path(__file__).parents[2] / "book" / "workbench"
LABELS = ["NA", "n", "</script>", "=1+1"]


def expect_text(bench, text):
    expect(bench).to_contain_text(text, timeout=60_000)


def download_file(bench, file_format, output_directory):
    expect(bench.locator("[aria-busy=true]")).to_have_count(0, timeout=60_000)
    with bench.page.expect_download() as download:
        bench.get_by_role("button", name=f"Download {file_format}").click()
    download.value.save_as(path := output_directory / download.value.suggested_filename)
    return path


def run_script(script):
    command = [sys.executable, "-X", "utf8", script.name]
    return subprocess.check_output(command, cwd=script.parent, encoding="utf-8")


def read_svg_text(svg_path):
    return {text.text for text in ElementTree.parse(svg_path).iterfind(".//{*}text")}


def save_screenshot(bench, name):
    if output_directory := os.environ.get("COMPANION_SCREENSHOTS"):
        bench.screenshot(path=Path(output_directory) / f"workbench-{name}.png")


def test_sequences(lab, tmp_path):
    bench = lab(PAGES / "01-sequences.md").locator(".companion-workbench")
    expect_text(bench, "5 contexts")
    expect_text(bench, "1 sequence, 3,000 symbols")
    steps = np.random.default_rng(0).integers(1, 3, 900)
    rows = [f"{i};{i // 300};{LABELS[code]}" for i, code in enumerate(np.cumsum(steps) % 4)]
    diary = tmp_path / "my diary.csv"
    diary.write_text("\r\n".join(["My diary", "", "Day;Town;Sky", *rows]), "utf-16", newline="")
    bench.locator("input[type=file]").set_input_files(diary)
    expect_text(bench, "has several columns of symbols")
    expect(bench.get_by_role("button", name="Download CSV")).to_be_hidden()
    save_screenshot(bench, "question")
    for answer in "'Sky'", "'Town'", "it is a symbol":
        bench.get_by_label(answer).click()
    expect_text(bench, "3 sequences, 900 symbols")
    bench.get_by_label("estimator").select_option("algorithm Context")
    expect_text(bench, "Context, threshold 19.13: 4 contexts")
    bench.get_by_role("slider").first.press("ArrowRight")
    expect_text(bench, "Context, threshold 24: 4 contexts")
    svg_path = download_file(bench, "SVG", tmp_path)
    save_screenshot(bench, "sequences")
    assert set(LABELS) <= read_svg_text(svg_path)
    assert '"\'=1+1"' in download_file(bench, "CSV", tmp_path).read_text("utf-8-sig")
    tree = nx.read_graphml(download_file(bench, "GraphML", tmp_path))
    assert {label for _, label in tree.nodes(data="label")} == {"λ", *LABELS}
    expect_text(bench, run_script(download_file(bench, "Python", tmp_path)).splitlines()[0])
    bench.get_by_label("or paste").fill(">a\nACGTACGT\n>b\nacgt")
    expect_text(bench, "2 sequences, 12 symbols")


def test_spikes(lab, tmp_path):
    bench = lab(PAGES / "02-spikes.md").locator(".companion-workbench")
    expect_text(bench, "3 links among 4 neurons")
    expect_text(bench, "4 neurons and")
    download_file(bench, "SVG", tmp_path)
    save_screenshot(bench, "example")
    spikes = neurons.GLNetwork([[0, 0.5], [0, 0]], baseline=0.1).simulate(20_000, rng=0)
    files = [tmp_path / "NA.txt", tmp_path / "=1+1.txt"]
    for file, train in zip(files, spikes.T):
        # Blank lines take each file past what a Jupyter server accepts in one message.
        times = "\n".join(map(str, 5 * np.flatnonzero(train)))
        file.write_text(f"time (ms)\n{times}" + (" " * 999 + "\n") * 11_000)
    bench.locator("input[type=file]").set_input_files(files)
    expect_text(bench, f"2 neurons and {spikes.sum():,} spikes")
    bench.get_by_label("estimator").select_option("LASSO")
    expect_text(bench, "1 link between neurons")
    svg_path = download_file(bench, "SVG", tmp_path)
    assert {"NA", "=1+1"} <= read_svg_text(svg_path)
    assert b"url(#gradient" in svg_path.read_bytes() and b"127.0.0.1" not in svg_path.read_bytes()
    save_screenshot(bench, "spikes")
    assert nx.read_graphml(download_file(bench, "GraphML", tmp_path)).has_edge("NA", "=1+1")
    assert '"NA","\'=1+1"' in download_file(bench, "CSV", tmp_path).read_text("utf-8-sig")
    expect_text(bench, run_script(download_file(bench, "Python", tmp_path)).strip())
    bench.get_by_label("bin width (s)").fill("0")
    bench.get_by_label("bin width (s)").press("Enter")
    expect_text(bench, "width must be")
    expect(bench.get_by_role("button", name="Download CSV")).to_be_disabled()

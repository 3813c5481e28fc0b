"""Sliders, moved as a reader moves them, in the site and in JupyterLab."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from browser.test_pages import ROOT, SITE, WAIT_UNTIL_RENDERED
from companion import plots
from companion.plots.assets import SCRIPTS, read_asset

SIXTEEN_CONTEXTS = "0000, 2000, 100, 200, 300, 0010, 2010, 210, 20, 30, 001, 201, 21, 2, 3, 4"


def locate_context_labels(page):
    return page.locator(".companion-chart text[font-family=monospace]")


def test_dragging_grows_and_shrinks_the_tree_without_a_kernel(page):
    page.goto((SITE / "book/index.html").as_uri())
    expect(locate_context_labels(page)).to_have_count(13)
    slider = page.get_by_label("penalty c")
    box = slider.bounding_box()
    assert box["y"] < 500
    for fraction, leaves in (1.0, 1), (0.85, 8), (0.55, 11):
        slider.hover()
        page.mouse.down()
        page.mouse.move(box["x"] + fraction * box["width"], box["y"] + box["height"] / 2, steps=5)
        page.mouse.up()
        expect(locate_context_labels(page)).to_have_count(leaves)
    slider.press("Home")
    for _ in range(8):
        slider.press("ArrowRight")
    expect(locate_context_labels(page)).to_have_text(SIXTEEN_CONTEXTS.split(", "))
    expect(page.get_by_role("img", name="Tree with 16 leaves")).to_be_visible()


@pytest.mark.parametrize(
    "draw",
    [
        lambda names: plots.chart(plots.bars(names, [1, 2, 3]), x="name", y="count"),
        lambda names: plots.matrix(np.eye(3), x="to", y="from", columns=names),
        lambda names: plots.chart(*(plots.points(1, 2, name) for name in names), x="u", y="v"),
    ],
    ids=["bars", "matrix", "legend"],
)
def test_categories_take_the_order_of_each_frame(page, draw):
    frames = [["red", "green", "blue"], ["green", "white", "red"], ["white", "red", "green"]]
    frames += [["red", "green", "blue"], ["green", "blue", "white"]]  # these need no new view
    page.set_content(plots.explore(lambda step: draw(frames[step]), step=range(5)).to_html())
    page.add_script_tag(content="\n".join(map(read_asset, (*SCRIPTS, "site.js"))))
    for names in frames:
        page.evaluate(WAIT_UNTIL_RENDERED)
        labels = page.locator("svg text").filter(has_text=re.compile("red|green|blue|white"))
        x_positions = {label.text_content(): label.bounding_box()["x"] for label in labels.all()}
        assert sorted(x_positions, key=x_positions.get) == names
        page.get_by_label("step").press("ArrowRight")


def test_the_slider_recomputes_in_jupyterlab(lab):
    page = lab(ROOT / "book/index.md")
    expect(locate_context_labels(page)).to_have_count(13, timeout=120_000)
    handle = page.locator(".noUi-handle")
    handle.press("End")
    expect(locate_context_labels(page)).to_have_text(["λ"], timeout=30_000)
    for _ in range(6):
        handle.press("ArrowLeft")
    expect(locate_context_labels(page)).to_have_count(8, timeout=30_000)


def test_search_finds_a_page(page):
    page.goto(f"{(SITE / 'search.html').as_uri()}?q=champion")
    expect(page.locator("#search-results a[href*='07-champions']").first).to_be_visible()


def test_the_phone_menu_opens(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((SITE / "book/index.html").as_uri())
    page.locator("button.primary-toggle:visible").first.click()
    page.get_by_role("link", name="The algorithm Context").first.click()
    expect(page.locator("article h1").last).to_contain_text("The algorithm Context")

"""Labels that are special in JavaScript, in a saved page."""

import numpy as np
from playwright.sync_api import expect

from companion import plots


def test_inherited_property_names_are_drawn(page, tmp_path):
    labels = ["constructor", "__proto__", "toString"]
    figure = plots.matrix(np.eye(3), x="target", y="source", rows=labels, columns=labels)
    figure.save(tmp_path / "matrix.html")
    page.goto((tmp_path / "matrix.html").as_uri())
    expect(page.locator(".mark-rect.role-mark path")).to_have_count(9)
    for label in labels:
        expect(page.locator("svg text", has_text=label)).to_have_count(2)

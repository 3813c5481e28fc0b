"""A result as the text of a file."""

import io
import re
from typing import TYPE_CHECKING

from companion.results import Table

if TYPE_CHECKING:
    import networkx as nx


def format_csv(table: Table) -> str:
    """`table` as CSV, with the byte-order mark by which spreadsheets detect UTF-8."""
    return "\ufeff" + table.to_csv()


def format_graphml(graph: "nx.DiGraph") -> str:
    """`graph` as GraphML. Each node has a `label`, and its distribution as p(symbol)."""
    import networkx as nx

    has_names = all(isinstance(node, str) and node for node in graph)
    ids = {node: node if has_names else f"n{index}" for index, node in enumerate(graph)}
    flat = nx.DiGraph()
    for node, attributes in graph.nodes(data=True):
        distribution = zip(graph.graph.get("alphabet", ()), attributes.get("probabilities", ()))
        scalars = {k: v for k, v in attributes.items() if isinstance(v, str | int | float)}
        probabilities = {f"p({symbol})": float(p) for symbol, p in distribution}
        flat.add_node(ids[node], **{"label": str(node), **scalars, **probabilities})
    flat.add_edges_from((ids[u], ids[v], data) for u, v, data in graph.edges(data=True))
    nx.write_graphml_xml(flat, file := io.BytesIO())
    # XML cannot hold control characters, so they become Unicode Control Pictures.
    escape_control = lambda match: chr(0x2400 + ord(match[0]))
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", escape_control, file.getvalue().decode())

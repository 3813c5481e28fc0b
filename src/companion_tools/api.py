"""Expands the markers that put the library's own text into a page.

``<!-- api: companion.chains -->`` becomes that module's docstrings, and
``<!-- source: companion.reference.chains.count_transitions -->`` that function's source code.
"""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pkgutil import resolve_name

SOURCE_MARKER = re.compile(r"^<!-- source: ([\w.]+) -->$", re.MULTILINE)
API_MARKER = re.compile(r"^<!-- api: ([\w.]+) -->$", re.MULTILINE)
EXAMPLE = re.compile(r"^>>> .*?(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)
FUNCTION_DEFAULT = re.compile(r"<function (\w+) at \w+>")
UNREADABLE_DEFAULT = re.compile(r"Ellipsis|<factory>|frozenset\(.*?\)")


def expand_markers(page: str) -> str:
    page = SOURCE_MARKER.sub(lambda match: _format_source(match[1]), page)
    return API_MARKER.sub(lambda match: "\n\n".join(_describe_module(match[1])), page)


def _format_source(qualified_name: str) -> str:
    return f"```python\n{inspect.getsource(resolve_name(qualified_name))}```"


def _describe_module(name: str) -> Iterator[str]:
    module = import_module(name)
    for public_name in module.__all__:
        item = getattr(module, public_name)
        if not callable(item):
            continue
        yield f"### `{public_name}`\n\n```python\n{_format_signature(public_name, item)}\n```"
        yield _format_docstring(item.__doc__)
        if inspect.isclass(item):
            yield from _describe_members(item, module.__all__)


def _describe_members(cls: type, public_names: list[str]) -> Iterator[str]:
    """An item for each documented member, and one line for those that their names explain."""
    undocumented = []
    # A base class that has no entry of its own has its members listed here.
    bases = [base for base in reversed(cls.__mro__) if base.__module__ == cls.__module__]
    members = {
        name: value
        for base in bases
        if base is cls or base.__name__ not in public_names
        for name, value in vars(base).items()
    }
    for name, value in members.items():
        is_value = isinstance(value, property | cached_property)
        if name.startswith("_") or not (is_value or inspect.isroutine(value)):
            continue
        member = getattr(cls, name)
        usage = f"`.{name if is_value else _format_signature(name, member)}`"
        if docstring := value.__doc__ if is_value else inspect.getdoc(member):
            yield f"- {usage}: " + _format_docstring(docstring).replace("\n", "\n  ")
        else:
            undocumented.append(usage)
    if undocumented:
        yield f"It also has {', '.join(undocumented)}."


def _format_signature(name: str, function: Callable[..., object]) -> str:
    """The signature without annotations or private fields."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self" and not parameter.name.startswith("_")
    ]
    signature = FUNCTION_DEFAULT.sub(r"\1", str(inspect.Signature(parameters)))
    return name + UNREADABLE_DEFAULT.sub("...", signature)


def _format_docstring(docstring: str | None) -> str:
    text = inspect.cleandoc(docstring or "")
    return EXAMPLE.sub(lambda example: f"```pycon\n{example[0]}\n```", text)

"""No public attribute of a protein result can be modified, before or after copying."""

import copy
import dataclasses
import pickle
from collections.abc import Mapping

import numpy as np
import pytest

from companion import proteins

FAMILY = ["MKVLAGPPGTGKT", "MRVLLGPPGSGKT", "MKILAGPPGTGKS"] * 3
RESULT_FACTORIES = {
    "residues": lambda: proteins.encode(FAMILY),
    "pst": lambda: proteins.fit_pst(FAMILY),
    "spst": lambda: proteins.fit_spst(FAMILY),
    "from_laws": lambda: proteins.SuffixTree.from_laws({"": [0.5, 0.5], "0": [1, 0]}, "01"),
    "merge": lambda: proteins.merges(proteins.fit_spst(FAMILY))[0],
    "scorer": lambda: proteins.SegmentScorer(proteins.fit_spst(FAMILY), background=[1] * 20),
    "detection": lambda: proteins.equivalence([9, 8, 3], [5, 2, 1]),
    "classifier": lambda: proteins.fit_classifier({"P-loop": FAMILY}),
}
COPY_FUNCTIONS = {
    "original": lambda result: result,
    "pickle": lambda result: pickle.loads(pickle.dumps(result, protocol=4)),
    "deepcopy": copy.deepcopy,
}


def assert_immutable(value):
    if isinstance(value, np.ndarray):
        assert not value.flags.writeable
    elif isinstance(value, Mapping):
        with pytest.raises(TypeError):
            value["key"] = 0
        for item in value.values():
            assert_immutable(item)
    elif dataclasses.is_dataclass(value):
        for name in ("parents", "probabilities", "nodes"):  # populate the cached properties
            getattr(value, name, None)
        for name in [name for name in vars(value) if not name.startswith("_")]:
            with pytest.raises(dataclasses.FrozenInstanceError):
                setattr(value, name, None)
            assert_immutable(getattr(value, name))
    else:
        hash(value)  # raises TypeError for a list or set, also inside a tuple


@pytest.mark.parametrize("copy_name", COPY_FUNCTIONS)
@pytest.mark.parametrize("result_name", RESULT_FACTORIES)
def test_results_are_immutable(result_name, copy_name):
    assert_immutable(COPY_FUNCTIONS[copy_name](RESULT_FACTORIES[result_name]()))


def test_modifying_constructor_arguments_or_levels_does_not_change_scores():
    original = proteins.fit_spst(FAMILY)
    settings = dict(original.settings)
    model = dataclasses.replace(original, settings=settings)
    settings["gamma"] = 0.04
    model.levels.clear()
    assert list(model.score(FAMILY)) == list(original.score(FAMILY))

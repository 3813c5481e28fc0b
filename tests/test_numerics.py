import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion._numerics import StepFunction, bisect_predicate, compute_max_log_likelihood

# Multiples of 1/64 lie on the borders of the grid's cells.
POINTS = st.floats(0, 2) | st.integers(0, 128).map(lambda k: k / 64)


@given(st.lists(st.tuples(POINTS, st.integers(-300, 300)), max_size=20), st.lists(POINTS))
def test_a_step_function_takes_the_value_of_the_last_edge_passed(steps, points):
    steps = [(0, 127), *sorted(steps)]
    edges, values = map(np.array, zip(*steps))
    points = np.r_[points, edges, np.nextafter(edges, 0)]
    expected = [[value for edge, value in steps if edge <= point][-1] for point in points]
    assert StepFunction(edges, values, 2)(points).tolist() == expected


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=6))
def test_max_log_likelihood_equals_its_formula(row):
    expected = sum(n * math.log(n / sum(row)) for n in row if n)
    assert compute_max_log_likelihood(np.array(row)) == pytest.approx(expected, abs=1e-7)


def test_bisection_brackets_the_root():
    low, high = bisect_predicate(lambda x: x * x < 2, 512)
    assert low < math.sqrt(2) < high < low + 1e-12

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.flow import loss_by_condition


def loss(*conditions):
    """Each condition is how many were lost, and how many analysed."""
    rows = [
        {"source": "human", "rotation": "rotated", "curriculum": str(name), "usable": usable}
        for name, (lost, kept) in enumerate(conditions)
        for usable in [False] * lost + [True] * kept
    ]
    return loss_by_condition(pd.DataFrame([*rows, {"source": "human", "usable": False}]))


def test_two_equal_conditions_get_fishers_p_and_the_unassigned_do_not_count():
    table = loss((9, 21), (2, 28))
    assert list(table.assigned) == [30, 30]
    assert table.p[0] == pytest.approx(stats.fisher_exact([[9, 21], [2, 28]]).pvalue, abs=0.005)


def test_many_conditions_get_pearsons_p_and_no_loss_gets_no_test():
    counts = [(30, 200), (45, 200), (28, 200), (50, 200)]
    assert loss(*counts).p[0] == pytest.approx(stats.chi2_contingency(counts).pvalue, abs=0.01)
    assert np.isnan(loss((0, 5), (0, 6)).p).all()

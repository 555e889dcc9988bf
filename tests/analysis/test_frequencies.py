import numpy as np
import pytest

from analysis.frequencies import model_frequencies

THREE = [
    *([-10, -12, -15], [-20, -19, -26], [-8, -14, -9], [-30, -33, -31]),
    *([-11, -11.5, -10], [-16, -22, -21], [-9, -7, -12], [-25, -29, -28]),
]
TWO = [[0, -30]] * 13 + [[-30, 0]] * 7


@pytest.mark.parametrize(
    ("log_likelihoods", "frequency", "exceedance"),
    [
        (THREE, [0.892744, 0.067391, 0.039865], [0.784558, 0.108004, 0.107437]),
        (TWO, [0.642857, 0.357143], [0.625359, 0.374641]),
    ],
)
def test_frequencies_match_groupbmc(log_likelihoods, frequency, exceedance):
    """From groupBMC 1.0, as `GroupBMC(L.T, max_iter=10000, tolerance=1e-13).get_result()`."""
    found = model_frequencies(np.array(log_likelihoods, dtype=float))
    assert found.frequency == pytest.approx(frequency, abs=2e-6)
    assert found.exceedance == pytest.approx(exceedance, abs=2e-6)


def test_thousands_of_participants_and_models_that_tie_give_sensible_numbers():
    many = model_frequencies(np.repeat(TWO, 200, axis=0) - 1000.0)
    assert many.frequency == pytest.approx([0.65, 0.35], abs=1e-3)
    assert many.exceedance == pytest.approx([1, 0])
    assert np.ravel(model_frequencies(np.zeros((400, 3)))) == pytest.approx(1 / 3)

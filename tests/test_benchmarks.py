"""The benchmarks are too slow to run here, but a renamed function must not break one unnoticed."""

from importlib import import_module
from pkgutil import iter_modules

import pytest

import benchmarks


@pytest.mark.parametrize("name", [module.name for module in iter_modules(benchmarks.__path__)])
def test_a_benchmark_can_be_imported_and_says_what_it_measures(name):
    assert import_module(f"benchmarks.{name}").__doc__

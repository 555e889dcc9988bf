# Every target sets up what it needs in .venv. Only Python 3.11+ and make must be there already.
PYTHON ?= python3
BIN := .venv/bin
# Packages are installed uncompiled, so without a cache every process would compile them again.
unexport PYTHONDONTWRITEBYTECODE
# These are compiled on the spare core, while the front end is built.
LARGEST := transformers.modeling_utils, pandas, scipy.stats, matplotlib.figure, sqlmodel
QUICK_TESTS := tests/study tests/model_runner/test_rivals.py \
	$(patsubst %,tests/analysis/test_%.py,contrasts inference ranking trials) \
	$(patsubst %,tests/server/test_%.py,answers assignment earnings enrolment)

.PHONY: install demo quick quick-tests test lint types style python-style collect lock

install: .venv/installed
	$(BIN)/python hatch_build.py

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("curriculab needs Python 3.11 or later. Try: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --disable-pip-version-check -r requirements.lock
	$(BIN)/python -c 'import $(LARGEST)' & \
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e . && wait
	touch $@

demo: install
	$(BIN)/curriculab demo --out demo

# For every edit: the static checks, and tests that need no browser, PostgreSQL or network model.
quick: install
	$(MAKE) --jobs 2 python-style types quick-tests

quick-tests: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet -k "not postgresql" $(QUICK_TESTS)

test: install
	$(MAKE) --jobs 2 lint collect
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# Compiles what the tests import while mypy has the other core, so that each worker need not.
collect: install
	-$(BIN)/pytest --collect-only >/dev/null

lint: types style

types: install
	$(BIN)/mypy

style: python-style
	$(BIN)/python hatch_build.py run check

python-style: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

# Pins what .venv holds now.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

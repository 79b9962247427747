PYTHON ?= python3
# The tests of the extras neural and text are skipped unless they are named here.
EXTRAS ?= dev
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install --quiet
ON_OLDEST_RAY ?= loopback or (sigterm and stopped)

OLDEST_RAY := $(shell sed -n 's/.*"ray>=\([0-9.]*\),.*/\1/p' pyproject.toml)

.PHONY: demo test oldest-ray test-oldest-ray lint

demo: .venv/installed
	$(BIN)/coldray demo

# One process more than two cores, since the tests of Ray and of servers often wait.
test: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest --numprocesses 3 --dist worksteal

oldest-ray: .venv/ray-$(OLDEST_RAY)

test-oldest-ray: .venv/installed-dev oldest-ray
	PYTHONPATH="$(CURDIR)/.venv/ray-$(OLDEST_RAY)" $(BIN)/pytest --numprocesses 2 tests/execution/test_ray.py -k "$(ON_OLDEST_RAY)"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff check --preview --select unspecified-encoding coldray jobs
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable ".[$(EXTRAS)]"
	touch $@ .venv/installed

.venv/ray-%: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --target $@ ray==$*

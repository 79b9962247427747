PYTHON ?= python3
# The tests of the extras neural and text are skipped unless they are named here.
EXTRAS ?= dev
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/coldray demo

test: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest --numprocesses 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@ .venv/installed

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-live lint

demo: $(INSTALLED)
	$(BIN)/loopwright demo

test: $(INSTALLED)
	$(BIN)/pytest -q -n 3

test-live: $(INSTALLED)
	$(BIN)/pytest -q -m live -rs

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint pytest

demo: .venv/installed
	$(BIN)/w2v train --corpus=demo --workdir=runs/demo
	$(BIN)/w2v similar runs/demo war france dollars

test: lint pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q --no-compile -e '.[dev]'
	touch $@

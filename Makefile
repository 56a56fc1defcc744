PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint integration

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/glnpipe sweep quickstart

# The tests start some 200 processes, which must find glnpipe compiled even under PYTHONDONTWRITEBYTECODE.
test: install
	$(BIN)/python -m compileall -q glnpipe
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Starts Slurm and PostgreSQL, and installs the package from a wheel and from git.
integration: install
	$(BIN)/pytest -m integration

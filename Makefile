PYTHON ?= python3
BIN := .venv/bin
TOO_OLD := glnpipe needs Python 3.14 or later, and .venv has an older one. Run: rm -r .venv && make PYTHON=python3.14

.PHONY: install demo test lint integration

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo "$(TOO_OLD)" >&2; exit 1; }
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

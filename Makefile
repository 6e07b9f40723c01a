# Each target sets up what it needs in .venv, at the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock
GROUPS := --group test --group studio --group benchmarks --group lint

.PHONY: demo test lint dev lock

demo: $(BIN)/uv
	$(INSTALL) --editable '.[local]'
	$(BIN)/evoke demo $(ARGS)

test: dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dev: $(BIN)/uv
	$(INSTALL) --editable '.[dask,local,parquet,postgres]' $(GROUPS)

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml \
		--all-extras $(GROUPS) --output-file requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install lock

demo: install
	@$(BIN)/ledger demo

test: install
	$(BIN)/pytest -q -n auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements.lock
	$(BIN)/python -m pip install -q --no-deps -e .
	@touch $@

lock:
	uv pip compile -q pyproject.toml --extra all --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" -o requirements.lock

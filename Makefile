PYTHON ?= python3
BIN := .venv/bin

# Modules are compiled when first used, not when installed. The tests start many processes, which need that kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bench lint install entailment lock

demo: install
	@$(BIN)/ledger demo

test: install
	$(BIN)/pytest -q -n auto

# The peer that the ledger is compared with is the dependency group `bench`, which nothing else installs.
bench: install
	$(BIN)/python -m pip install -q ftl-reasons==0.57.0
	$(BIN)/python -m benchmarks $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-compile -r requirements.lock
	$(BIN)/python -m pip install -q --no-deps -e .
	@touch $@

# PyTorch is large, so it is installed only on request. The tests that run a real model are skipped without it.
entailment: install
	$(BIN)/python -m pip install -q --no-compile torch==2.13.0 transformers==5.27.1 sentencepiece==0.2.3

lock:
	uv pip compile -q pyproject.toml --extra llm --extra eval --extra server --extra semantic --extra prov \
		--extra langchain --extra openai-agents --extra pydantic-ai --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" -o requirements.lock

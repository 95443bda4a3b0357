PYTHON ?= python3
BIN := .venv/bin

# Modules are compiled when first used, not when installed. The tests start many processes, which need that kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest bench lint install entailment lock reference

demo: .venv/runs
	@$(BIN)/ledger demo

test: install
	$(BIN)/pytest -q -n auto --dist worksteal

# The oldest releases that pyproject.toml allows, on the tests that lean most on them. ARGS=tests runs them all.
LOWEST_TESTS := tests/audit/test_releases.py tests/cli/test_help.py tests/server/test_memory.py tests/llm/test_providers.py tests/test_docs.py -k "not md or tutorial"
test-lowest: install
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install -q --python .venv/lowest --resolution lowest-direct -e '.[server,llm,prov,eval,semantic]'
	$(BIN)/uv pip install -q --python .venv/lowest pytest pytest-xdist hypothesis
	.venv/lowest/bin/pytest -q -n auto --dist worksteal $(or $(ARGS),$(LOWEST_TESTS))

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

# Only what the `ledger` command needs, with no extra.
.venv/runs: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-compile -c requirements.lock -e .
	@touch $@

.venv/installed: .venv/runs
	$(BIN)/python -m pip install -q --no-compile -r requirements.lock
	@touch $@

reference: install
	LEDGER_TEST_RECORD_SURFACE=1 $(BIN)/pytest -q tests/test_surface.py

# PyTorch is large, so it is installed only on request. The tests that run a real model are skipped without it.
entailment: install
	$(BIN)/python -m pip install -q --no-compile torch==2.13.0 transformers==5.27.1 sentencepiece==0.2.3

lock:
	$(BIN)/uv pip compile -q pyproject.toml --extra llm --extra eval --extra server --extra semantic --extra prov \
		--extra langchain --extra openai-agents --extra pydantic-ai --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" -o requirements.lock

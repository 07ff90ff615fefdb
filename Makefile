PYTHON ?= python3
BIN := .venv/bin
DENO := DENO_NO_UPDATE_CHECK=1 $(BIN)/deno

.PHONY: demo check test test-tokenizers-1 lint lab gallery notebooks

DEMO_TEXT := Tokens are not words: כל בני האדם נולדו בני חורין 💩

demo: .venv/.core
	@mkdir -p build
	@$(BIN)/tokenseam show "$(DEMO_TEXT)" -t hebrew-bpe --no-table
	@$(BIN)/tokenseam show "$(DEMO_TEXT)" -t hebrew-bpe -o build/demo.html
	@echo
	@$(BIN)/tokenseam show "$(DEMO_TEXT)" -t hebrew-bpe -t gpt2 -t roberta-base \
		&& $(BIN)/tokenseam show "$(DEMO_TEXT)" -t hebrew-bpe -t gpt2 -t roberta-base -o build/demo.html \
		|| echo "The comparison needs the Hugging Face Hub, so the page has the bundled model alone."
	@echo
	@echo "Open build/demo.html and hover over the text."

PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

check: lint
	$(PYTEST) tests -m "not slow" --quiet

# A notebook's cells must run in order in one process, so each file goes to one worker.
test: lint
	$(PYTEST) tests src notebooks --doctest-modules --nbval --nbval-current-env

# transformers rules out tokenizers 1.0, so that version has an environment of its own.
test-tokenizers-1: .venv/.dev .venv-tokenizers-1/.ready
	TOKENSEAM_PYTHON_0=$(BIN)/python .venv-tokenizers-1/bin/pytest tests/tokenizers_1 \
		--confcutdir=tests/tokenizers_1

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(DENO) lint
	$(DENO) fmt --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lab: .venv/.dev
	$(BIN)/jupyter lab notebooks

gallery: .venv/.dev
	$(BIN)/python scripts/build_notebooks.py gallery

notebooks: .venv/.dev
	$(BIN)/python scripts/build_notebooks.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

# Installing tokenseam selects 0.x, so 1.0 goes in afterwards, as the README tells its users.
.venv-tokenizers-1/.ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --editable . hypothesis pytest
	$(@D)/bin/python -m pip install --quiet --no-warn-conflicts "tokenizers>=1"
	touch $@

PYTHON ?= python3
BIN := .venv/bin
DENO := DENO_NO_UPDATE_CHECK=1 $(BIN)/deno

.PHONY: demo test lint lab gallery notebooks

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

# A notebook's cells must run in order in one process, so each file goes to one worker.
test: lint
	$(BIN)/pytest tests src notebooks --doctest-modules --nbval --nbval-current-env \
		--numprocesses=auto --maxprocesses=4 --dist=loadfile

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

PYTHON ?= python3
BIN := .venv/bin
# More than the cores of a small machine, since many tests mostly wait. With 0, all run in one.
PROCESSES ?= 4

.PHONY: run quick test lint bench conformance drills

run: .venv/has-run
	@exec $(BIN)/studio serve $(ARGS)

quick: .venv/has-test
	$(BIN)/pytest -q -n 2 --ignore tests/end_to_end -m 'not slow' $(ARGS)

test: .venv/has-test
	$(BIN)/pytest -n $(PROCESSES) $(ARGS)

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# mypy loads the settings, which would otherwise make a data folder for the user.
	STUDIO_DATA_DIR=.mypy_cache/data $(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-test
	$(BIN)/python -m tests.bench $(ARGS)

conformance: .venv/has-test
	@node -e 'if (parseInt(process.versions.node) < 22) { console.error("This needs Node.js 22 or later."); process.exit(1) }'
	$(BIN)/pytest tests/end_to_end/conformance/check_*.py $(ARGS)

drills: .venv/has-test
	DRILL_ROUNDS=100 $(BIN)/pytest -s tests/end_to_end/test_drills.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-run: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv. This takes a minute or two."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[heic,speech]'
	@touch $@

.venv/has-test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[heic,speech,postgres,redis,s3,test,lint]'
	@touch $@ .venv/has-run

PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DOCS_VENV = .venv-docs
# A new folder each time, so that an earlier run is never overwritten.
RUN := runs/first$(if $(wildcard runs/first),-$(shell date +%Y%m%d-%H%M%S))

# pip byte-compiles what it installs, and uv does so only when it is asked to.
export UV_COMPILE_BYTECODE ?= 1

.PHONY: report test lint docs pytest compiled compiled-solver compiled-network test-ecosystem

report: $(VENV)/installed
	$(BIN)/python train.py --out $(RUN)
	$(BIN)/python evaluate.py random greedy tips careful $(RUN) --out report

test: lint docs pytest

lint: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy benchmarks docs/site
	PYTHONPATH=.mypy $(BIN)/lint-imports --no-cache

# The site is written to build/site. Its tools read the source without importing it, so they need
# neither this package nor torch.
docs: $(DOCS_VENV)/installed
	$(DOCS_VENV)/bin/python docs/site/build_site.py

pytest: compiled
	$(BIN)/pytest -n 2 --dist worksteal

# These are compiled first, or both of pytest's workers would do it at once.
compiled: compiled-solver compiled-network

compiled-solver: $(VENV)/installed-test
	$(BIN)/python -c "import p13env; p13env.winning_actions(p13env.State(0, task='open2'))"

compiled-network: $(VENV)/installed-test
	$(BIN)/python -c "import p13agents, tempfile; folder = tempfile.TemporaryDirectory(); \
		p13agents.train({'steps': 1, 'n_envs': 2, 'validation_games': 1}, folder.name)"

# RLlib pins its own Gymnasium, so these tests get an environment of their own. d3rlpy pins one
# that is too old for us, and runs with a newer one.
test-ecosystem:
	$(MAKE) VENV=.venv-ecosystem .venv-ecosystem/installed-test,ecosystem
	.venv-ecosystem/bin/pip install --quiet --no-deps "d3rlpy>=2.8"
	.venv-ecosystem/bin/pytest -o faulthandler_timeout=600 -m ecosystem tests/ecosystem

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/pip install --quiet "uv>=0.8"

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

# uv installs faster than pip, but does not read pip's settings, which may choose a build of torch.
# So pip installs torch, and uv keeps that one.
$(VENV)/installed-test: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/pip install --quiet -c constraints.txt --no-deps torch
	$(BIN)/uv pip install --quiet --python $(VENV) -c constraints.txt -e ".[test]"
	touch $@

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e ".[$*]"
	touch $@

$(DOCS_VENV)/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(DOCS_VENV)
	$(BIN)/uv pip install --quiet --python $(DOCS_VENV) --group docs
	touch $@

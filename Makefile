PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
MODEL ?= baseline:key baseline:A baseline:B
REPEAT ?= 3
# Three even on two cores, since many tests wait on a deadline. Each takes whole files, in order,
# so that Virtuoso or a browser starts once.
WORKERS := -n 3 --dist loadfile --no-loadscope-reorder

# Without cached bytecode, compiling the checkout takes seconds at each start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow lint tools check-install bench clean

run: $(VENV)/.runtime  ## The study, on the embedded ontologies. Try MODEL=opus, or ARGS="-k expand".
	$(BIN)/pytest corpora/embedded/ontology $(MODEL:%=--okn-model %) \
		--okn-repeat $(REPEAT) --okn-fail-under 0 --tb=no -rE $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(WORKERS) -m "not slow" $(ARGS)

test-slow: $(VENV)/.dev
	$(BIN)/pytest $(WORKERS) -m slow $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: $(VENV)/.dev  ## The real programs that some tests drive; without them, those tests skip.
	scripts/install-tools $(BIN)/python

check-install: | $(BIN)/python  ## From a wheel and from git, outside the checkout.
	scripts/check-install $(BIN)/python

bench: $(VENV)/.dev tools .tools/inspect/.installed  ## Takes about half an hour; ARGS=scorer runs one.
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf $(VENV) .tools

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $(VENV)/.runtime $@

.tools/inspect/.installed: | $(BIN)/python
	$(BIN)/python -m venv .tools/inspect
	.tools/inspect/bin/pip install --quiet inspect-ai==0.3.298 mcp==2.4.1
	@touch $@

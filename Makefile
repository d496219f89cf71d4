PYTHON ?= python3
CORES ?= 2
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed

.PHONY: install sample test docs bench

install: $(INSTALLED)

# Bytecode and gensim take over a minute each to compile, so they share the cores.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[workflow,pos,dev]'
	$(BIN)/python -m compileall -qq .venv/lib src & $(BIN)/python -m pharmatag.install_gensim && wait
	touch $@

# The study is recreated whenever its template files change.
build/sample/params.yaml: Snakefile dvc.yaml params.yaml $(shell find workflow profiles -type f) | $(INSTALLED)
	rm -rf build/sample
	$(BIN)/pharmatag init build/sample --preset sample

sample: build/sample/params.yaml
	cd build/sample && $(BIN)/snakemake --cores $(CORES)
	@echo $(CURDIR)/build/sample/results/report/report.html

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses $(CORES) --dist loadfile

# Renders the score directives in the README and docs from the published study.
docs: $(INSTALLED)
	$(BIN)/python tools/update_doc_scores.py results/reference README.md docs/*.md

# docs/performance.md specifies the contents of DATA. PEERS is the environment of Flair and spaCy.
DATA ?= $(error set DATA=DIRECTORY)
PEERS ?= build/peers

$(PEERS)/installed: benchmarks/baseline-requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	$(PEERS)/bin/python -P src/pharmatag/install_gensim.py
	touch $@

bench: $(INSTALLED) $(PEERS)/installed
	$(BIN)/python -m benchmarks --data $(DATA) --peers $(PEERS)/bin/python $(BENCH_OPTIONS)

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: book test lint test-site calibrate benchmark clean

book: $(READY)
	$(BIN)/dwarfbook build

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Checks a built site in Chromium, which must be on PATH or named by CHROMIUM.
SITE ?= _build/html
test-site: $(READY)
	DWARFBOOK_SITE=$(SITE) $(BIN)/pytest -m site

calibrate: $(READY)
	@missed=0; for part in sample profiles shapes quenching batches; do \
	    $(BIN)/python -m calibration.$$part || missed=1; done; exit $$missed

benchmark: $(READY)
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[peers]'
	$(BIN)/python -m benchmarks

clean:
	rm -rf _build

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Dwarfbook needs Python 3.11 or later" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

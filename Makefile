PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint check-wheel check-lowest peers gpu

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/taxokg train src/taxokg/demo/wordnet.tsv -o demo-model
	$(BIN)/taxokg classify demo-model "ghost orchid" "zinc ore" "sourdough rye bread" --top 3
	$(BIN)/taxokg classify demo-model zorvane --facts src/taxokg/demo/new-facts.tsv --top 3
	$(BIN)/taxokg predict demo-model "rear seat" "part of" "?" --top 3

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: install
	scripts/check_wheel.sh

check-lowest:
	PYTHON=$(PYTHON) scripts/check_lowest.sh

peers:
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --constraint constraints.txt --requirement benchmarks/peers/requirements.txt

gpu: install
	TAXOKG_TEST_GPU=1 $(BIN)/pytest tests/embedding/test_devices.py
	$(BIN)/python benchmarks/gpu.py

PYTHON ?= python3
BIN := .venv/bin
BENCH := $(BIN)/python -m benchmarks
DEVICE ?= cpu
MODELS ?= $(basename $(notdir $(wildcard zoo/*.json)))

# pip compiles nothing here, so let Python keep the bytecode of the modules that it does import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint wheel bench accuracy zoo

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt torch
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	run="runs/demo-$$(date +%Y%m%d-%H%M%S)" && \
	$(BIN)/lightning-gnn fit --recipe quickstart --run_dir "$$run" && \
	$(BIN)/lightning-gnn predict "$$run" --smiles \
		'N#Cc1cc(S(=O)(=O)Nc2nccs2)ccc1Oc1ccc(Cl)cc1-c1ccnn1C' 'N#Cc1cc(S(=O)(=O)Nc2ncns2)ccc1Oc1ccccc1F'

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: install
	.ci/check-wheel

bench: install
	$(BENCH).start_up
	OMP_NUM_THREADS=1 $(BENCH).versus_pyg --device $(DEVICE)
	$(BENCH).fields
	$(BENCH).versus_chemprop prediction --device $(DEVICE)
	$(BENCH).versus_chemprop training --device $(DEVICE)
	$(BENCH).versus_chemprop memory --device $(DEVICE)
	$(BENCH).scaling graph --device $(DEVICE)
	$(BENCH).scaling ranks --device $(DEVICE)

accuracy: export OMP_NUM_THREADS = 1
accuracy: install
	$(BENCH).citation_accuracy
	$(BENCH).babi_accuracy
	$(BENCH).graph_accuracy
	$(BENCH).fine_tuning

zoo: install
	OMP_NUM_THREADS=1 $(BIN)/lightning-gnn zoo rebuild $(MODELS) --zoo zoo
	$(BIN)/python docs/generate.py

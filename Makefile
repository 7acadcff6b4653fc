# `make demo` and `make test` each build the environment first. For a GPU: make demo PADDLE=gpu
PYTHON ?= python3
PADDLE ?= cpu
VENV ?= .venv
GPU_INDEX ?= https://www.paddlepaddle.org.cn/packages/stable/cu126/
DEMO ?= checkpoints/demo
MODEL ?= google-bert/bert-base-chinese
WORKERS ?= 2
BIN := $(VENV)/bin
READY := $(VENV)/.ready-$(PADDLE)

.PHONY: help env demo lint test constraints

help:
	@echo "make demo   fine-tune bert-base-chinese on data/, and summarize unseen articles"
	@echo "make test   lint, check types and imports, and run the tests"

env: $(READY)

# Most installed modules are never imported, so they are not compiled in advance.
$(READY): setup.py constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[$(PADDLE),test]" \
		$(if $(filter gpu,$(PADDLE)),--extra-index-url $(GPU_INDEX))
	touch $@

demo: env
	$(BIN)/python train.py --config zh-cpu --model_name_or_path "$(MODEL)" --train_file data/train.jsonl --eval_file data/dev.jsonl \
		--max_minutes 4 --logging_steps 5 --save_every_epoch false --save_dir $(DEMO) --overwrite
	$(BIN)/python predict.py --model_name_or_path $(DEMO)/model_best --predict_file data/unseen.jsonl \
		--output_path $(DEMO)/unseen.jsonl --overwrite
	@$(BIN)/python -X utf8 -c "import json; [print('\narticle:  {content}\nheadline: {prediction}'.format(**json.loads(row))) for row in open('$(DEMO)/unseen.jsonl')]"

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A file stays with one worker, so that its fixtures are built once.
test: lint
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile

# Record the environment as the tested set. The pins hold for its Python only; others go by setup.py's bounds.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable \
		| sed "s/$$/ ; python_version == '$$($(BIN)/python -c 'import sys; print(*sys.version_info[:2], sep=".")')'/" > constraints.txt

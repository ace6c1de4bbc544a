PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt --editable
EVERYTHING := '.[dev,postgres,mysql]'

# The tests start hundreds of processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint drill bench pins

run: .venv/.installed
	$(BIN)/steadybeat up --app examples.quickstart $(ARGS)

# More processes than cores, since the tests mostly wait. Each starts servers of its own. ARGS="-n 0" runs in one.
test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 4 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

drill: .venv/.installed-dev
	$(BIN)/python -m tests.drill $(ARGS)

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Moves every pin to the newest version allowed. Use the oldest supported Python, so that the pins suit them all.
pins:
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/pip install --quiet --disable-pip-version-check $(EVERYTHING)
	echo '# The versions used in development and CI. Written by `make pins`.' > .venv-pins/pins
	.venv-pins/bin/pip list --format=freeze --exclude steadybeat --exclude pip --exclude setuptools >> .venv-pins/pins
	mv .venv-pins/pins requirements-dev.txt
	rm -rf .venv-pins

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Steadybeat needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(INSTALL) $(EVERYTHING)
	@touch $@ .venv/.installed

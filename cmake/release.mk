# What users install; docs/releasing.md describes each target.

.PHONY: wheels check-wheels conda docs

WHEELS ?= cpu cuda12 cuda13
CONDA_PYTHON ?= 3.13

wheels: $(VENV)/build.installed $(VENV)/wheels.installed
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) python release/wheels.py $(WHEELS)

check-wheels: $(VENV)/wheels.installed
	python -m pytest tests/release --verbose --basetemp build/environments

build/rattler/bin/rattler-build:
	micromamba create --yes --quiet --prefix $(abspath build/rattler) --override-channels --channel conda-forge rattler-build

conda: build/rattler/bin/rattler-build
	$< build --recipe release/conda --channel conda-forge --variant python=$(CONDA_PYTHON) --output-dir dist/conda

docs: $(VENV)/docs.installed
	mkdocs build --quiet --strict

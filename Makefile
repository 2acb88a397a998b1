# Each target first installs what it lacks. The build itself is CMake's.
# MLIR_DIR and Halide_DIR, if set, name your own copies. MX_TARGET, if set, is
# the processor that the tests compile for.

BIN := .venv/bin
JOBS ?= $(shell nproc)
CMAKE_FLAGS += -G Ninja "-DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python" \
  $(if $(MLIR_DIR),"-DMLIR_DIR=$(MLIR_DIR)") \
  $(if $(Halide_DIR),"-DHalide_DIR=$(Halide_DIR)")
SOURCES = $(wildcard $(shell git ls-files -co --exclude-standard '*.c' '*.cpp' '*.h' \
  ':!test/python/Inputs/release-*'))

.PHONY: build demo test test-lit test-python test-avx2 test-graphs test-wheels
.PHONY: test-packages wheels lint format bench docs reference clean
.NOTPARALLEL:

build:
	@cmake/setup.sh build
	@$(BIN)/cmake -B build $(CMAKE_FLAGS) --log-level=WARNING
	@$(BIN)/cmake --build build -j $(JOBS) --target all mx-develop

demo: build
	$(BIN)/python examples/demo/demo.py build/demo

test: test-lit test-python

test-lit: build
	@cmake/setup.sh test
	$(BIN)/lit -sv -j $(JOBS) build/test --xunit-xml-output build/lit.xml

test-python: build
	@cmake/setup.sh test
	$(BIN)/pytest -q -n $(JOBS) --dist loadgroup --junit-xml build/pytest.xml

# Most users have AVX2 and no more, whatever this machine has.
test-avx2: build
	@cmake/setup.sh test
	MX_TARGET=avx2 $(BIN)/pytest -q -n $(JOBS) --dist loadgroup -m numeric \
	  --junit-xml build/avx2.xml

test-graphs: build
	@cmake/setup.sh test
	$(BIN)/python test/python/random_graphs.py --jobs $(JOBS) $(GRAPH_FLAGS)
	$(BIN)/python test/python/random_streams.py --jobs $(JOBS) $(STREAM_FLAGS)

# Downloads 200 MB of packages and a voice, so make test leaves it out.
test-packages: build
	@cmake/setup.sh test packages
	MX_TEST_PACKAGES=1 $(BIN)/pytest -q test/python/test_packages.py
# Builds mx twice more, and needs root, so make test leaves it out.
test-wheels: build wheels
	@cmake/setup.sh test
	MX_TEST_WHEELS=1 $(BIN)/pytest -q test/python/test_wheels.py

wheels:
	@cmake/setup.sh build wheels
	rm -rf build/wheels
	$(BIN)/pip wheel --no-deps -w build/wheels . python/runtime
	$(BIN)/python utils/bundle_wheel.py build/wheels/*.whl -o dist

lint: reference
	@cmake/setup.sh test lint
	$(BIN)/ruff format --check --quiet
	$(BIN)/ruff check --quiet
	$(BIN)/mypy
	$(BIN)/python utils/check_layers.py .
	diff -ru docs/reference build/reference  # If they differ, run make docs.
	@clang-format-22 --dry-run --Werror $(SOURCES)
	@run-clang-tidy-22 -quiet -hide-progress -j $(JOBS) -p build \
	  $(filter-out test/%,$(SOURCES))

format:
	@cmake/setup.sh lint
	$(BIN)/ruff format --quiet
	@clang-format-22 -i $(SOURCES)

bench: build
	@cmake/setup.sh test bench
	$(BIN)/python -m benchmarks $(BENCH_FLAGS)

# Rewrites the generated pages under docs/reference.
docs: reference
	cp build/reference/*.md docs/reference

reference: build
	@$(BIN)/cmake --build build --target mx-reference
	@mkdir -p build/reference
	@cp `find build/include -name '*.md' ! -name Passes.md` build/reference
	@(echo '# Passes'; cat `find build/include -name Passes.md | LC_ALL=C sort`) \
	  >build/reference/Passes.md

clean:
	rm -rf build

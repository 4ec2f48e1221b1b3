# Short cuts over CMake. Pass its options in CMAKE_FLAGS, as in: make CMAKE_FLAGS=-DISOMEM_WITH_UCX=OFF
BUILD ?= build
JOBS ?= $(shell nproc)
export PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,OPTIONS) and $(call check,FOLDER,CTEST OPTIONS)
build = cmake -S . -B $(1) --log-level=STATUS $(2) $(CMAKE_FLAGS) && cmake --build $(1) -j $(JOBS)
check = cd $(1) && ctest --output-on-failure --no-tests=error -j $(JOBS) $(2) $(CTEST_FLAGS)

.NOTPARALLEL:
.PHONY: all demo python tests test test-slow test-python test-sanitize test-systems test-roce
.PHONY: lint format docs abi bench package clean

all:
	@scripts/packages.sh build
	$(call build,$(BUILD))

demo: all
	$(BUILD)/bin/oshrun -n 4 $(BUILD)/bin/allgather
	PATH="$(abspath $(BUILD))/bin:$$PATH" examples/cann/rdma_demo/run.sh -pes 4

python:
	@scripts/packages.sh python
	$(PYTHON) -m pip install --quiet --no-index --no-build-isolation --upgrade --target $(BUILD)/python .

tests:
	@scripts/packages.sh test
	$(call build,$(BUILD),-DISOMEM_TESTS=ON)

test: tests
	$(call check,$(BUILD),-LE 'slow|roce|python')

test-slow: tests
	@scripts/packages.sh slow
	$(call check,$(BUILD),-L slow)

test-python: tests python
	$(call check,$(BUILD),-L python)

test-roce: tests
	@scripts/packages.sh roce
	$(call check,$(BUILD),-L roce)

test-systems:
	@scripts/packages.sh systems
	tests/release/systems.sh $(BUILD)/systems $(JOBS)

test-sanitize:
	@scripts/packages.sh test
	$(call build,$(BUILD)/asan,-DISOMEM_TESTS=ON -DISOMEM_SANITIZE='address$(,)undefined')
	$(call check,$(BUILD)/asan,-L sanitize)
	$(call build,$(BUILD)/tsan,-DISOMEM_TESTS=ON -DISOMEM_SANITIZE=thread)
	$(call check,$(BUILD)/tsan,-L threads)

lint:
	@scripts/packages.sh test lint
	scripts/lint.sh $(BUILD)/lint $(JOBS)

format:
	scripts/lint.sh $(BUILD)/lint --format

docs: all
	$(BUILD)/bin/isomem info --markdown >docs/settings.md

abi:
	@scripts/packages.sh test
	scripts/abi.sh --store $(BUILD)/lint/gcc-alone $(JOBS)

bench: python
	@scripts/packages.sh bench
	$(call build,$(BUILD))
	bench/compare.sh $(BUILD) $(BENCH_FLAGS)

package:
	@scripts/packages.sh package
	$(call build,$(BUILD))
	cd $(BUILD) && cpack

clean:
	rm -rf $(BUILD) build-pip

, := ,

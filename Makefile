# Shorthands for CMake. Plain make and make install only name the Debian packages that are missing.
# The others install them, and on a terminal ask first.
BUILD := build/release
JOBS := $(shell getconf _NPROCESSORS_ONLN)

TOOL_PACKAGES := gcc libc6-dev cmake pkg-config libjson-c-dev libpcre2-dev zlib1g-dev tzdata \
	libmicrohttpd-dev libhiredis-dev libssl-dev
TEST_PACKAGES := $(TOOL_PACKAGES) g++ libcmocka-dev libcsv-dev libgmp-dev libsodium-dev libuv1-dev libevent-dev \
	liburing-dev redis-tools openssl
BENCH_PACKAGES := $(TEST_PACKAGES) libasio-dev libev-dev libglib2.0-dev mawk gnuplot-nox

# $(call build,PACKAGES,CMAKE OPTIONS)
define build
	@scripts/need-packages $(1)
	@echo "Building in $(BUILD)..."
	@cmake -S . -B $(BUILD) -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF $(2) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) -- --no-print-directory
endef

.PHONY: all demo test dependencies bench bench-quick bench-all bench-programs install package amalgamation clean

all:
	$(call build,--tell $(TOOL_PACKAGES))

demo:
	$(call build,$(TOOL_PACKAGES))
	$(BUILD)/bin/lapse replay --timeout 30s --key device --time time examples/beats.csv

test:
	$(call build,$(TEST_PACKAGES),-DLAPSE_TESTS=ON)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

dependencies:
	@scripts/need-packages $(BENCH_PACKAGES)

bench-programs:
	$(call build,$(BENCH_PACKAGES),-DLAPSE_BENCH=ON)

bench bench-quick bench-all: bench-programs
	@mkdir -p build/bench
	$(BUILD)/bin/bench_queue $(patsubst bench%,-%,$(filter-out bench,$@)) > build/bench/queue.csv
	$(BUILD)/bin/bench_queue_budget $(if $(findstring quick,$@),--quick)
	$(BUILD)/bin/bench_timetable_pauses $(if $(findstring all,$@),,--quick)
	gnuplot -c bench/queue/plot.gp build/bench/queue.csv build/bench
	@echo "The table and its plots are in build/bench."

install: all
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

package:
	$(call build,$(TOOL_PACKAGES) dpkg-dev file)
	cd $(BUILD) && rm -f lapse*.deb lapse*.tar.gz && cpack && cpack --config CPackSourceConfig.cmake

amalgamation:
	scripts/amalgamate build/amalgamation

clean:
	rm -rf build

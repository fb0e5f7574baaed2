GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# What each target needs beside Go. scripts/need knows the package of each.
DEMO_NEEDS := chromium
TEST_NEEDS := chromium chromium-headless-shell chromedriver cc curl microsocks nats-server squid prometheus $(if $(filter Linux,$(shell uname)),/bin/kill systemd-analyze tinyproxy)
DIST_NEEDS := git zip dpkg-deb
BENCH_NEEDS := squid tinyproxy

# Most packages start a browser, so more than two at once starve a small machine.
TEST_FLAGS ?= -race -p 2 -timeout 70m
# The longest starts first, and the others run beside it.
PACKAGES ?= ./integration ./...
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

GOLANGCI_LINT_VERSION := v2.15.0
PINNED_LINTER := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
GOLANGCI_LINT ?= $(PINNED_LINTER)

PINNED_AIOQUIC := $(CURDIR)/.tools/aioquic
AIOQUIC_PYTHON ?= $(PINNED_AIOQUIC)/bin/python

# From Go 1.27, the TLS port has no HTTP/2 without this. proxy/http2_off.go says why.
export GOFLAGS := $(shell $(GO) env GOFLAGS) -tags=http2legacy

# Debian keeps squid in /usr/sbin, which is not on a user's PATH.
export PATH := $(PATH):/usr/sbin

.PHONY: build demo screenshot quick test bench profile bench-run bench-page soak fuzz interop dist deploy-check lint python http-clients actionlint clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags "-X main.version=$(VERSION)" -o bin/hoptrace ./cmd/hoptrace

demo: build
	@scripts/need $(DEMO_NEEDS)
	bin/hoptrace demo

# The README's picture of the viewer. A directory gets one of each stage of the demo, in light and in dark.
# With RUN, a folder that "hoptrace run" saved to, the picture is of that run's page.
SCREENSHOT ?= docs/viewer$(if $(RUN),-report).png
screenshot: build node_modules
	@scripts/need $(DEMO_NEEDS) pngquant
	node scripts/screenshots.mjs bin/hoptrace $(SCREENSHOT) $(RUN)

# The tests that need no outside program. An example cannot skip itself, so the one that starts Chromium is named.
# They mostly wait on sockets and timers, so more run at once than there are cores, and the longest starts first.
quick:
	$(GO) test -short -p 8 -parallel 16 -skip '^ExampleObserver$$' ./proxy $$($(GO) list ./... | grep -v /integration)

test: python node_modules http-clients actionlint
	@scripts/need $(TEST_NEEDS)
	CGO_ENABLED=1 $(GO) test $(TEST_FLAGS) $(PACKAGES)

bench: build
	@scripts/need $(BENCH_NEEDS)
	$(if $(BENCH_FLAGS),,$(MAKE) bench-run bench-page)
	$(GO) run ./integration/bench $(BENCH_FLAGS)

profile:
	CGO_ENABLED=0 $(GO) build -tags profile -o bin/hoptrace-profile ./cmd/hoptrace
	$(GO) run ./integration/bench -hoptrace bin/hoptrace-profile -profile bin/cpu.pprof -proxies hoptrace $(BENCH_FLAGS)

bench-run: node_modules
	@scripts/need chromium
	$(GO) test -run '^$$' -bench '^BenchmarkRun$$' -v -benchtime 41x -timeout 0 ./integration

bench-page: node_modules
	@scripts/need chromium
	$(GO) test -run '^$$' -bench '^BenchmarkPageLoad$$' -benchtime 21x ./integration

# Each wait in it has a deadline of its own.
soak:
	@scripts/need chromium
	$(GO) test -tags soak -count=1 -timeout 0 -v -run '^TestSoak' ./integration $(SOAK_FLAGS)

# For each target that FUZZ matches.
FUZZTIME ?= 1m
fuzz:
	GO="$(GO)" scripts/fuzz "$(FUZZ)" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x $(FUZZ_FLAGS)

interop:
	@[ "$(AIOQUIC_PYTHON)" != "$(PINNED_AIOQUIC)/bin/python" ] || scripts/aioquic "$(PINNED_AIOQUIC)"
	AIOQUIC_PYTHON="$(AIOQUIC_PYTHON)" $(GO) test -tags interop -count=1 -run Interop ./integration

dist:
	@scripts/need $(DIST_NEEDS)
	rm -rf dist
	GO="$(GO)" scripts/dist dist "$(VERSION)" $(PLATFORMS)

# The files that it checks are outside its module, where go test's cache sees no change.
deploy-check:
	@scripts/need $(DIST_NEEDS)
	$(GO) test -C deploy/check -count=1 -timeout 30m ./...

lint: python http-clients node_modules $(filter $(PINNED_LINTER),$(GOLANGCI_LINT))
	$(GO) vet -tags interop,soak $(PACKAGES)
	$(GOLANGCI_LINT) run $(PACKAGES)
	cd deploy/check && $(if $(findstring /,$(GOLANGCI_LINT)),$(abspath $(GOLANGCI_LINT)),$(GOLANGCI_LINT)) run
	node_modules/.bin/tsc
	.tools/python/bin/ruff check --no-cache
	.tools/python/bin/ruff format --no-cache --check
	.tools/python/bin/mypy
	.tools/python/bin/mypy --python-executable .tools/http-clients/bin/python integration/testdata/jobs

# Python's drivers, and its linter and type checker. No browser is downloaded.
python:
	@scripts/python "$(CURDIR)/.tools/python" python=3.12 playwright-python=1.58.0 playwright=1.60.0 selenium=4.51.0 pytest=9.1.1 pytest-playwright=0.7.2 ruff=0.16.9 mypy=1.20.0

# The drivers that the tests of "hoptrace run" use, and the JavaScript's type checker. No browser is downloaded.
node_modules: package.json package-lock.json
	@scripts/need node npm
	@node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' || { echo "Playwright needs Node 20 or later, and this is $$(node -v)." >&2; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

# The plain HTTP clients that the tests run.
http-clients:
	@scripts/python "$(CURDIR)/.tools/http-clients" python=3.12 httpx=0.28.1 requests=2.34.2 scrapy=2.14.2

# It checks the workflow in the docs, with ShellCheck for its scripts.
actionlint:
	@scripts/python "$(CURDIR)/.tools/actionlint" actionlint=1.7.12 shellcheck

$(PINNED_LINTER):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

clean:
	rm -rf bin dist .tools node_modules

GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT_HOME := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(GOLANGCI_LINT_HOME)/bin/golangci-lint
# The linter caches findings with their paths, so a cache that checkouts share reports on another's files.
export GOLANGCI_LINT_CACHE := $(abspath .tools/lint-cache)

PYTHON_TOOLS := .tools/python/bin
RELEASE_TOOLS := .tools/packagers/bin
DEPLOY_TOOLS := .tools/deploy/bin
TYPESCRIPT := sdk/typescript

# v1.2.3 on that tag, v1.2.3+4.g1a2b3c4 four commits later, and v0.0.0+g1a2b3c4 before the first.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --always --dirty=.dirty 2>/dev/null | \
	sed -E 's/-([0-9]+)-g/+\1.g/; s/^[^v]/v0.0.0+g&/; s/^([^+]*)\.dirty/\1+dirty/')
PREFIX ?= $(HOME)/.local

# The race detector needs a C compiler, so it is on only where there is one.
RACE ?= $(if $(shell command -v cc),-race)
# The packages that are tested with it. RACES=./... takes in all, and far longer.
RACES ?= ./proxy/... ./sink/... ./gate ./sdk/go ./control/alert/...
# These start first, so that no core is idle at the end.
SLOWEST := ./control ./bench/e2e ./cmd/trimset
# Everything else is built without cgo, so the linter and the tests share what they compile.
export CGO_ENABLED := 0
# So do the packages, as long as all are compiled with the same flags.
export GOFLAGS := -trimpath $(filter-out -trimpath,$(shell go env GOFLAGS))
FUZZTIME ?= 10s
# The compiler and the linter are quicker when they collect garbage less often.
ROOMY := GOGC=400 GOMEMLIMIT=3GiB
# The linter runs vet.
GO_TEST := go test -vet=off -timeout 30m

.PHONY: docs build install dist packages test-dist demo run test test-long test-go test-sdks lint fuzz guarantee faults bench bench-memory bench-scale bench-import
.PHONY: tools engine .tools/stage-engine compile compile-race

build: ## Write bin/trimset
	go build -ldflags '-X main.stamp=$(VERSION)' -o bin/trimset ./cmd/trimset

install: build ## Copy it to PREFIX/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/trimset '$(DESTDIR)$(PREFIX)/bin/trimset'

dist: packages $(PYTHON_TOOLS)/ruff $(TYPESCRIPT)/dist/index.js ## Write the archives, the .deb, the image and the SDKs' packages to dist/. It needs Debian on amd64
	$(PYTHON_TOOLS)/python -m build --wheel --no-isolation --outdir dist sdk/python
	npm pack --silent --ignore-scripts --pack-destination dist ./$(TYPESCRIPT)
	chmod 644 dist/*
	cd dist && sha256sum trimset* >SHA256SUMS

# With QUICK=1 there is one archive, and nothing is compressed.
packages test-dist: export VERSION := $(VERSION)
packages test-dist: export PATH := $(abspath $(RELEASE_TOOLS)):$(PATH)
packages: engine $(RELEASE_TOOLS)/goreleaser
	rm -rf dist .tools/release/goreleaser && mkdir dist
	sed '$(if $(QUICK),s/tar.gz/tar/; s/zstd/none/)' deploy/packaging/goreleaser.yaml | \
		ENGINE=$$(realpath .tools/release/engine/libchdb.so) goreleaser release --snapshot --config -
	mv .tools/release/goreleaser/trimset_* dist
	deploy/packaging/image.sh .tools/release/goreleaser/host_*/trimset .tools/release/engine $(VERSION) dist/trimset_$(VERSION:v%=%)_image.tar

test-dist: export QUICK := 1
test-dist: packages $(PYTHON_TOOLS)/ruff $(DEPLOY_TOOLS)/prometheus ## Install each package outside the checkout and use it, and check deploy/
	PATH="$(abspath $(PYTHON_TOOLS)):$$PATH:$(abspath $(DEPLOY_TOOLS))" $(GO_TEST) -count 1 -tags dist ./deploy/packaging

demo: build ## Show the whole product on throwaway, synthetic data
	bin/trimset demo

run: build ## Run the gateway
	bin/trimset serve

docs: ## Write the reference for commands, settings and routes, from the help texts and the OpenAPI document
	$(GO_TEST) -count 1 ./cmd/trimset -run TestTheReferenceIsCurrent -write-reference

test: test-sdks test-go ## Run the tests, on real ClickHouse

test-long faults: export TRIMSET_TEST_LONG := 1
test-long: test ## The same, with those that take too long for CI

# What the linters and the tests would otherwise fetch and compile as they come to it.
tools: $(TYPESCRIPT)/dist/index.js $(GOLANGCI_LINT) $(PYTHON_TOOLS)/ruff .tools/node/bin/node $(RELEASE_TOOLS)/goreleaser $(DEPLOY_TOOLS)/prometheus

engine: .tools/stage-engine
	rm -rf .tools/release/engine && mkdir -p .tools/release/engine
	$< LICENSE .tools/release/engine

.tools/stage-engine:
	$(ROOMY) go build -o $@ ./deploy/packaging/engine

# The two share packages, and the engine can be fetched while the rest compiles.
compile: .tools/stage-engine
	$(ROOMY) go list -export -test -tags dist ./... >/dev/null

compile-race:
	CGO_ENABLED=$(if $(RACE),1,0) $(ROOMY) go list -export -test $(RACE) $(RACES) >/dev/null

test-go: compile-race $(TYPESCRIPT)/dist/index.js
	CGO_ENABLED=$(if $(RACE),1,0) $(GO_TEST) $(RACE) $(RACES)
	go list $(SLOWEST) ./... | grep -vxF "$$(go list $(RACES))" | xargs -r $(GO_TEST)
	@command -v "$${TRIMSET_TEST_BROWSER:-chromium}" >/dev/null || \
		echo "Skipped the console's test in a browser: install chromium, or set TRIMSET_TEST_BROWSER."

# Each SDK must also agree with the server on random vectors.
test-sdks: export TRIMSET_VECTORS := $(abspath .tools/vectors)
test-sdks: $(TYPESCRIPT)/dist/index.js
	go run ./vectors/generate --random 10000 --dir $(TRIMSET_VECTORS)
	cd sdk/python && python3 -B -m unittest
	cd $(TYPESCRIPT) && node --test test/*.test.mjs
	$(GO_TEST) -count 1 -run Vectors ./sdk/go

lint: $(GOLANGCI_LINT) $(PYTHON_TOOLS)/ruff $(TYPESCRIPT)/node_modules ## Run the linters
	$(ROOMY) $(GOLANGCI_LINT) run
	go mod tidy -diff
	cd sdk/python && PATH="$(abspath $(PYTHON_TOOLS)):$$PATH" sh -c 'ruff check && ruff format --check && mypy'
	cd $(TYPESCRIPT) && npm run --silent lint
	cd control/console/assets && $(abspath $(TYPESCRIPT))/node_modules/.bin/biome lint --error-on-warnings script.js

fuzz: ## Run each fuzz target for FUZZTIME
	@grep -rE --include='*_test.go' -o '^func Fuzz\w+' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")" || exit; \
	done

guarantee: ## Test the guarantee against a known truth, over 1,000 seeds
	GUARANTEE_SEEDS=1000 go test -v -timeout 2h -run Guarantee ./analytics/...
	go test -v -count 1 -timeout 2h ./bench/e2e -run Cascade -cascades 30

faults: ## Kill, freeze and cut a fleet for ten minutes, fill a disk and upgrade, and account for every decision
	go test -v -count 1 ./sink/db -run ReplicatedTables -zookeeper $(or $(ZOOKEEPER_JAR),/usr/share/java/zookeeper.jar)
	go test -v -count 1 -timeout 30m ./bench/e2e -run Faults -faults 10m

BENCH = go run ./bench/cmd/bench -trimset bin/trimset $(BENCHFLAGS)

bench: build ## Measure CPU, throughput and latency beside nginx. BENCHFLAGS='-only small -profile cpu.prof' takes one row
	$(BENCH) table

bench-memory: build ## Measure memory: idle, with many connections, many questions, and long load
	$(BENCH) idle crowd questions soak

bench-scale: build ## Time the API and the console at 100 million decisions
	$(BENCH) scale

bench-import: build ## Time the import of a million rows, and measure its memory
	$(BENCH) import

# conda-forge's build saves minutes of compiling, where micromamba is at hand.
$(GOLANGCI_LINT):
	micromamba create -qy -p $(abspath $(GOLANGCI_LINT_HOME)) -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION) >/dev/null 2>&1 || \
		GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

$(PYTHON_TOOLS)/ruff:
	micromamba create -qy -p $(abspath $(@D)/..) -c conda-forge python=3.11 pip ruff=0.16.9 mypy=2.3.0 python-build=1.6.1 flit-core=4.0.2

$(RELEASE_TOOLS)/goreleaser:
	micromamba create -qy -p $(abspath $(@D)/..) -c conda-forge goreleaser=2.11.2 crane=0.21.6 pigz=2.8

$(DEPLOY_TOOLS)/prometheus:
	micromamba create -qy -p $(abspath $(@D)/..) -c conda-forge prometheus=2.34.0 docker-compose=5.5.1

.tools/node/bin/node:
	micromamba create -qy -p $(abspath $(@D)/..) -c conda-forge nodejs=22.22.3

$(TYPESCRIPT)/node_modules: $(TYPESCRIPT)/package-lock.json
	cd $(TYPESCRIPT) && npm ci --ignore-scripts --no-audit --no-fund && touch node_modules

$(TYPESCRIPT)/dist/index.js: $(TYPESCRIPT)/node_modules $(wildcard $(TYPESCRIPT)/src/*.ts)
	cd $(TYPESCRIPT) && npm run --silent build && touch dist/index.js

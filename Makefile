GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT_HOME := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(GOLANGCI_LINT_HOME)/bin/golangci-lint

# The race detector needs a C compiler, so it is on only where there is one.
RACE ?= $(if $(shell command -v cc),-race)
FUZZTIME ?= 10s

.PHONY: build demo run test lint fuzz guarantee bench

build: ## Write bin/trimset
	CGO_ENABLED=0 go build -trimpath -o bin/trimset ./cmd/trimset

demo: build ## Show the whole product on throwaway, synthetic data
	bin/trimset demo

run: build ## Run the gateway
	bin/trimset serve

test: ## Run every test, on real ClickHouse
	go test $(RACE) -timeout 20m ./...

lint: $(GOLANGCI_LINT) ## Run the linters
	$(GOLANGCI_LINT) run
	go mod tidy -diff

fuzz: ## Run each fuzz target for FUZZTIME
	@grep -rE --include='*_test.go' -o '^func Fuzz\w+' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")" || exit; \
	done

guarantee: ## Test the guarantee against a known truth, over 1,000 seeds
	GUARANTEE_SEEDS=1000 go test -v -timeout 2h -run 'TheGuaranteeHolds|BestLooking|RealAnswers|Monitoring' ./analytics/...

bench: build ## Measure the gateway beside nginx and HAProxy
	go run ./bench/cmd/bench -trimset bin/trimset $(BENCHFLAGS)

# conda-forge's build saves minutes of compiling, where micromamba is at hand.
$(GOLANGCI_LINT):
	micromamba create -qy -p $(abspath $(GOLANGCI_LINT_HOME)) -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION) >/dev/null 2>&1 || \
		GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

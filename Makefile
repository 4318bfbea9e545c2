GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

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
	go test $(RACE) ./...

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

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

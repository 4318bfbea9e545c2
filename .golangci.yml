version: "2"

run:
  build-tags: [dist]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^db\.DB\.(Query|QueryRow|Select|Exec|PrepareBatch|AsyncInsert|Conn)$', msg: sink/store owns the queries }
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # Each layer imports only the ones before it: wire, gate, sink, proxy,
    # analytics, control, bench. Tests may reach further.
    depguard:
      rules:
        json:
          files: ["!$test"]
          deny:
            - { pkg: encoding/json, desc: use github.com/goccy/go-json }
        pure:
          files: ["${base-path}/wire/**", "${base-path}/gate/**", "!$test"]
          deny:
            - { pkg: os$, desc: wire and gate touch no disk }
            - { pkg: net$, desc: wire and gate touch no network }
            - { pkg: net/http, desc: wire and gate touch no network }
            - { pkg: github.com/valyala/fasthttp, desc: wire and gate touch no network }
        wire:
          files: ["${base-path}/wire/**", "!$test"]
          list-mode: lax
          allow: [trimset.dev/trimset/wire]
          deny: [{ pkg: trimset.dev/trimset, desc: wire is the first layer }]
        gate:
          files: ["${base-path}/gate/**", "!$test"]
          list-mode: lax
          allow: [trimset.dev/trimset/wire, trimset.dev/trimset/gate]
          deny: [{ pkg: trimset.dev/trimset, desc: gate builds on wire alone }]
        sink:
          files: ["${base-path}/sink/**", "!$test"]
          list-mode: lax
          allow: [trimset.dev/trimset/wire, trimset.dev/trimset/gate, trimset.dev/trimset/sink]
          deny:
            - { pkg: trimset.dev/trimset, desc: sink builds on wire and gate }
            - { pkg: github.com/valyala/fasthttp, desc: sink has no HTTP handlers }
        proxy:
          files: ["${base-path}/proxy/**", "!$test"]
          list-mode: lax
          allow: [trimset.dev/trimset/wire, trimset.dev/trimset/gate, trimset.dev/trimset/sink/row, trimset.dev/trimset/proxy]
          deny:
            - { pkg: trimset.dev/trimset, desc: the hot path sees the rest through its own interfaces }
            - { pkg: github.com/ClickHouse, desc: the hot path never waits for the database }
        analytics:
          files: ["${base-path}/analytics/**", "!$test"]
          deny:
            - { pkg: trimset.dev/trimset/control, desc: control builds on analytics }
            - { pkg: trimset.dev/trimset/bench, desc: bench is the last layer }
            - { pkg: github.com/valyala/fasthttp, desc: analytics has no HTTP handlers }
        dataset:
          files: ["${base-path}/analytics/dataset/**", "!$test"]
          list-mode: lax
          allow: [trimset.dev/trimset/wire, trimset.dev/trimset/sink/row, trimset.dev/trimset/analytics/dataset]
          deny: [{ pkg: trimset.dev/trimset, desc: any front end must be able to read a file }]
        control:
          files: ["${base-path}/control/**", "!$test"]
          deny: [{ pkg: trimset.dev/trimset/bench, desc: bench is the last layer }]
        driver:
          files: ["$all", "!${base-path}/sink/**", "!$test"]
          deny: [{ pkg: github.com/ClickHouse, desc: sink/store owns the queries }]
        api:
          files: ["${base-path}/control/api/**", "!$test"]
          deny: [{ pkg: trimset.dev/trimset/control/console, desc: the front ends share the services and not each other }]
        console:
          files: ["${base-path}/control/console/**", "!$test"]
          deny: [{ pkg: trimset.dev/trimset/control/api, desc: the front ends share the services and not each other }]
        sdk:
          files: ["${base-path}/sdk/**", "!$test"]
          list-mode: lax
          allow: [trimset.dev/trimset/wire, trimset.dev/trimset/gate, trimset.dev/trimset/sdk]
          deny: [{ pkg: trimset.dev/trimset, desc: an application must not pull in the server }]
        stand-ins:
          files: ["${base-path}/bench/mock/**", "${base-path}/bench/traffic/**", "!$test"]
          list-mode: lax
          allow: [trimset.dev/trimset/wire, trimset.dev/trimset/bench/mock, trimset.dev/trimset/bench/traffic]
          deny: [{ pkg: trimset.dev/trimset, desc: any test must be able to import these }]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The benchmark writes its made-up history straight into the tables.
      - { path: '(^|/)(sink|bench/cmd)/|_test\.go$', linters: [forbidigo] }

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [trimset.dev/trimset]

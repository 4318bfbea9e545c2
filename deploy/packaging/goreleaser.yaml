# The archives and the .deb. `make dist` runs this, and sets the variables.
version: 2
project_name: trimset
dist: .tools/release/goreleaser
snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'
checksum:
  disable: true

builds:
  - &build
    id: host
    main: ./cmd/trimset
    ldflags: ['-s -w -X main.stamp={{ .Env.VERSION }}']
    targets: [linux_amd64]
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_amd64, darwin_arm64]
    skip: '{{ isEnvSet "QUICK" }}'

archives:
  - name_template: 'trimset_{{ .Version }}_{{ .Os }}_{{ .Arch }}'
    formats: [tar.gz]
    files: [LICENSE, README.md, CHANGELOG.md, docs, 'deploy/*.yaml', 'deploy/*.json']
    wrap_in_directory: true

nfpms:
  - ids: [host]
    formats: [deb]
    file_name_template: 'trimset_{{ .Version }}_{{ .Arch }}'
    maintainer: The trimset project
    section: net
    license: Apache-2.0
    description: |-
      gateway that says whether a decision model's answer is safe to act on
      It relays each call, records it in ClickHouse, and learns thresholds
      with a stated error guarantee. The embedded ClickHouse is included.
    dependencies: [libc6, ca-certificates, passwd]
    deb:
      compression: zstd
    scripts:
      postinstall: deploy/packaging/deb/postinst
      preremove: deploy/packaging/deb/prerm
    contents:
      - { src: deploy/packaging/deb/trimset.service, dst: /lib/systemd/system/trimset.service, file_info: { mode: 0644 } }
      - { src: deploy/packaging/deb/trimset.env, dst: /etc/trimset/trimset.env, type: config, file_info: { mode: 0600 } }
      - { src: LICENSE, dst: /usr/share/doc/trimset/copyright, file_info: { mode: 0644 } }
      - { src: '{{ .Env.ENGINE }}', dst: /usr/lib/trimset/libchdb.so, file_info: { mode: 0644 } }
      - { src: .tools/release/engine/LICENSES, dst: /usr/lib/trimset/LICENSES, file_info: { mode: 0644 } }

version: 2
project_name: echo

builds:
  - &program
    id: ingest
    main: ./cmd/ingest
    binary: ingest
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/echo/echo/internal/app.version={{ .Tag }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux]
    goarch: [amd64, arm64]
  - {<<: *program, id: topic-worker, main: ./cmd/topic-worker, binary: topic-worker}
  - {<<: *program, id: archive-worker, main: ./cmd/archive-worker, binary: archive-worker}
  - {<<: *program, id: agent-worker, main: ./cmd/agent-worker, binary: agent-worker}
  - {<<: *program, id: gateway, main: ./cmd/gateway, binary: gateway}
  - {<<: *program, id: echoctl, main: ./cmd/echoctl, binary: echoctl, goos: [linux, darwin, windows]}

archives:
  - id: echoctl
    ids: [echoctl]
    name_template: "echoctl_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - {goos: windows, formats: [zip]}
  - id: services
    ids: [ingest, topic-worker, archive-worker, agent-worker, gateway]
    name_template: "echo-services_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: checksums.txt

release:
  draft: true
  prerelease: auto

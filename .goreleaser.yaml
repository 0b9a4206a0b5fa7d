# `goreleaser release --snapshot --clean` builds the archives into dist/.
version: 2
project_name: tempcache

builds:
  - main: ./cmd/tempcache
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - files: [README.md, CHANGELOG.md, docs]
    format_overrides:
      - goos: windows
        formats: [zip]

changelog:
  disable: true

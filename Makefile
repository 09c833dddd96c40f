export CGO_ENABLED := 0

.PHONY: build generate

build:
	go build -o bin/ ./otelcol-claude/...

generate:
	go generate ./...
	go tool builder --config builder-config.yaml --skip-compilation --skip-get-modules
	rm otelcol-claude/main_others.go otelcol-claude/main_windows.go
	gofmt -w otelcol-claude

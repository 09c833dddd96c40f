# Another party's distribution: our components beside contrib's redaction processor.
dist:
  module: example.com/acme/collector
  name: acme-collector
  output_path: ./acme-collector

receivers:
  - gomod: github.com/otelcol-claude/otelcol-claude v0.1.0
    import: github.com/otelcol-claude/otelcol-claude/receiver/claudecodereceiver
    name: claudecodereceiver

processors:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/redactionprocessor v0.165.0
  - gomod: github.com/otelcol-claude/otelcol-claude v0.1.0
    import: github.com/otelcol-claude/otelcol-claude/processor/secretredactionprocessor
    name: secretredactionprocessor
  - gomod: github.com/otelcol-claude/otelcol-claude v0.1.0
    import: github.com/otelcol-claude/otelcol-claude/processor/sessiontraceprocessor
    name: sessiontraceprocessor

exporters:
  - gomod: github.com/otelcol-claude/otelcol-claude v0.1.0
    import: github.com/otelcol-claude/otelcol-claude/exporter/hashchainexporter
    name: hashchainexporter

extensions:
  - gomod: github.com/otelcol-claude/otelcol-claude v0.1.0
    import: github.com/otelcol-claude/otelcol-claude/extension/ledgerextension
    name: ledgerextension

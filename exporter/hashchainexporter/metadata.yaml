type: hashchain
display_name: Hashchain Exporter
github_project: otelcol-claude/otelcol-claude

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    beta: [traces, logs]
  distributions: []

attributes:
  outcome:
    description: What became of a record.
    type: string
    enum: [stored, duplicate, erased]

telemetry:
  metrics:
    hashchain_append_duration:
      enabled: true
      stability: development
      description: Time from a request's arrival at the exporter to its commit.
      unit: s
      histogram:
        value_type: double
        bucket_boundaries: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5]
    hashchain_findings:
      enabled: true
      stability: development
      description: Signs of tampering met while appending.
      unit: "{finding}"
      sum:
        value_type: int
        monotonic: true
    hashchain_records:
      enabled: true
      stability: development
      description: Spans and log records acknowledged, by what became of them.
      unit: "{record}"
      attributes: [outcome]
      sum:
        value_type: int
        monotonic: true

tests:
  goleak:
    setup: "useScratchHome()"

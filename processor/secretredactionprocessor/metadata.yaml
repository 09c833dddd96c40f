type: secret_redaction
display_name: Secret Redaction Processor
github_project: otelcol-claude/otelcol-claude

status:
  disable_codecov_badge: true
  class: processor
  stability:
    beta: [traces, logs, metrics]
  distributions: []

attributes:
  kind:
    description: The kind of secret, as its marker names it.
    type: string

telemetry:
  metrics:
    secret_redaction_hits:
      enabled: true
      stability: development
      description: Secrets replaced by a marker, by kind.
      unit: "{secret}"
      attributes: [kind]
      sum:
        value_type: int
        monotonic: true

tests:
  goleak:
    setup: "useScratchHome()"

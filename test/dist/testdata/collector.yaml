extensions:
  ledger:
    endpoint: ${env:OTELCOL_CLAUDE_API_ADDR}

receivers:
  claudecode:
    endpoint: ${env:OTELCOL_CLAUDE_HOOKS_ADDR}

processors:
  secret_redaction:
  redaction:
    allow_all_keys: true
    blocked_values: [project-bluebird]

exporters:
  hashchain:

service:
  extensions: [ledger]
  pipelines:
    traces:
      receivers: [claudecode]
      processors: [secret_redaction, redaction]
      exporters: [hashchain]
  telemetry:
    logs: {level: warn}
    metrics: {level: none}

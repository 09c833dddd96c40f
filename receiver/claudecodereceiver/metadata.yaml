type: claudecode
display_name: Claude Code Receiver
github_project: otelcol-claude/otelcol-claude

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    beta: [traces]
  distributions: []

attributes:
  transport:
    description: How an event reached the receiver.
    type: string
    enum: [http, spool, transcript]

telemetry:
  metrics:
    claudecode_rejected_events:
      enabled: true
      stability: development
      description: Payloads and transcript lines that can never be recorded, being malformed or past a limit.
      unit: "{event}"
      attributes: [transport]
      sum:
        value_type: int
        monotonic: true
    claudecode_transcript_backlog:
      enabled: true
      stability: development
      description: Bytes of transcripts that are still to be read.
      unit: By
      gauge:
        value_type: int

tests:
  config:
    endpoint: localhost:0

type: session_trace
display_name: Session Trace Processor
github_project: otelcol-claude/otelcol-claude

status:
  disable_codecov_badge: true
  class: processor
  stability:
    beta: [traces]
  distributions: []

attributes:
  outcome:
    description: What became of a span.
    type: string
    enum: [sent, dropped, failed]

telemetry:
  metrics:
    session_trace_evictions:
      enabled: true
      stability: development
      description: Sessions closed early, to stay within the memory limit.
      unit: "{session}"
      sum:
        value_type: int
        monotonic: true
    session_trace_spans:
      enabled: true
      stability: development
      description: Spans that the next component took (sent) or refused (failed), and incoming ones that the queue had no room for (dropped).
      unit: "{span}"
      attributes: [outcome]
      sum:
        value_type: int
        monotonic: true

tests:
  skip_context_propagation: true # the next component is called later, from a goroutine of its own

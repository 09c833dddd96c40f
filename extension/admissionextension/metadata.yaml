type: admission
display_name: Admission Extension
github_project: otelcol-claude/otelcol-claude

status:
  disable_codecov_badge: true
  class: extension
  stability:
    beta: [extension]
  distributions: []

telemetry:
  metrics:
    admission_refused_requests:
      enabled: true
      stability: development
      description: Requests that were too large, too slow, or found no memory in time.
      unit: "{request}"
      sum:
        value_type: int
        monotonic: true

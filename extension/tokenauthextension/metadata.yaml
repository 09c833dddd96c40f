type: token_auth
display_name: Token Authenticator Extension
github_project: otelcol-claude/otelcol-claude

status:
  disable_codecov_badge: true
  class: extension
  stability:
    beta: [extension]
  distributions: []

attributes:
  outcome:
    description: What became of a request.
    type: string
    enum: [accepted, refused]

telemetry:
  metrics:
    token_auth_requests:
      enabled: true
      stability: development
      description: Requests whose token was checked.
      unit: "{request}"
      attributes: [outcome]
      sum:
        value_type: int
        monotonic: true

tests:
  config:
    file: testdata/absent

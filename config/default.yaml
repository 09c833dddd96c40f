# One developer's machine: loopback only, tokens required, the ledger in the home.
extensions:
  bearertokenauth/ingest:
    filename: ${env:OTELCOL_CLAUDE_HOME}/ingest.token
  bearertokenauth/admin:
    filename: ${env:OTELCOL_CLAUDE_HOME}/admin.token

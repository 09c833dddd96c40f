# One machine's stack: the ledger in Postgres, and traces in Jaeger. Every port is
# published on loopback alone. See docs/packaging.md.
name: otelcol-claude

services:
  collector:
    build: .
    command: [--config, "builtin:fanout"]
    environment:
      OTELCOL_CLAUDE_DSN: postgres://ledger@postgres/ledger
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
      OTELCOL_CLAUDE_FORWARD: jaeger:4317
      OTELCOL_CLAUDE_OTLP_GRPC_ADDR: 0.0.0.0:4317
      OTELCOL_CLAUDE_OTLP_HTTP_ADDR: 0.0.0.0:4318
      OTELCOL_CLAUDE_HOOKS_ADDR: 0.0.0.0:4319
      OTELCOL_CLAUDE_API_ADDR: 0.0.0.0:4320
    ports: ["127.0.0.1:4317-4320:4317-4320"]
    volumes: ["home:/var/lib/otelcol-claude"]
    cap_drop: [ALL]
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: ledger
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the server that sets a new database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ledger]
      interval: 2s
      retries: 30
    restart: unless-stopped

  jaeger: # keeps traces in memory
    image: jaegertracing/jaeger:2.12.0
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

volumes:
  home:
  postgres:

# For Grafana Tempo 2 itself: tempo -config.file config/backends/tempo.yaml
# It listens on loopback, beside the collector's own 4317. No test runs it.
server:
  http_listen_address: 127.0.0.1
  http_listen_port: 3200
  grpc_listen_address: 127.0.0.1

distributor:
  receivers:
    otlp:
      protocols:
        grpc:
          endpoint: localhost:14317

storage:
  trace:
    backend: local
    local:
      path: tempo/blocks
    wal:
      path: tempo/wal

overrides:
  defaults:
    global:
      max_bytes_per_trace: 50000000 # a long session is one trace

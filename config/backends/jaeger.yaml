# For Jaeger v2 itself: jaeger --config config/backends/jaeger.yaml
# It listens on loopback, beside the collector's own 4317, and keeps traces in memory.
extensions:
  jaeger_storage:
    backends:
      traces:
        memory:
          max_traces: 10000
  jaeger_query:
    storage:
      traces: traces
    http:
      endpoint: ${env:JAEGER_UI_ADDR:-localhost:16686}
    grpc:
      endpoint: ${env:JAEGER_QUERY_ADDR:-localhost:16685}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:JAEGER_OTLP_ADDR:-localhost:14317}

exporters:
  jaeger_storage_exporter:
    trace_storage: traces

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none

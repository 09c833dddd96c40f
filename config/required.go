package config

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/confmap"
)

// NewConverterFactory returns a converter that changes nothing, and names the variable
// that a ready configuration lacks. The component would name only its own setting.
func NewConverterFactory() confmap.ConverterFactory {
	return confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return required{} })
}

type required struct{}

func (required) Convert(_ context.Context, conf *confmap.Conf) error {
	for _, setting := range []struct{ key, message string }{
		{"exporters::otlp_grpc/forward::endpoint", "OTELCOL_CLAUDE_FORWARD is not set: give Jaeger's or Tempo's OTLP gRPC address, as host:port or https://host:port"},
		{"exporters::otlp_http/gateway::endpoint", "OTELCOL_CLAUDE_GATEWAY is not set: give the gateway's OTLP HTTP address, as https://host:4318"},
	} {
		if value := conf.Get(setting.key); conf.IsSet(setting.key) && (value == nil || value == "") {
			return errors.New(setting.message)
		}
	}
	return nil
}

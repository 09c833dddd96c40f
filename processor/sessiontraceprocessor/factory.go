package sessiontraceprocessor

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelcol-claude/otelcol-claude/internal/session"
	"github.com/otelcol-claude/otelcol-claude/processor/sessiontraceprocessor/internal/metadata"
)

// NewFactory returns the factory of the session_trace processor.
func NewFactory() processor.Factory {
	return processor.NewFactory(metadata.Type, createDefaultConfig, processor.WithTraces(createTraces, metadata.TracesStability))
}

func createDefaultConfig() component.Config {
	return &Config{UIURL: "http://localhost:4320", Settle: 3 * time.Second, Timeout: session.AbandonAfter, MaxBytes: 128 << 20}
}

// createTraces does without processorhelper, which calls the next component in its caller's goroutine.
func createTraces(_ context.Context, set processor.Settings, cfg component.Config, next consumer.Traces) (processor.Traces, error) {
	return newProcessor(cfg.(*Config), set, next)
}

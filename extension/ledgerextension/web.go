package ledgerextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
)

// WebConfig configures the web UI.
type WebConfig struct{}

func defaultWebConfig() WebConfig { return WebConfig{} }

func (e *ledgerExtension) startWeb(_ context.Context, _ component.Host) error { return nil }

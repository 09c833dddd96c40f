package ledgerextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
)

// ViewsConfig configures the views behind lists, totals and search.
type ViewsConfig struct{}

func defaultViewsConfig() ViewsConfig { return ViewsConfig{} }

type viewsPart struct{}

func (e *ledgerExtension) startViews(_ context.Context, _ component.Host) error { return nil }

package ledgerextension

import (
	"context"

	"go.opentelemetry.io/collector/component"

	"github.com/otelcol-claude/otelcol-claude/internal/views"
)

// ViewsConfig configures the views behind lists, totals and search.
type ViewsConfig struct{}

func defaultViewsConfig() ViewsConfig { return ViewsConfig{} }

type viewsPart struct{ views *views.Views }

func (e *ledgerExtension) startViews(_ context.Context, _ component.Host) (err error) {
	e.views, err = views.Open(views.Settings{Ledger: e.handle.Ledger, DSN: string(e.handle.Location.DSN), Logger: e.set.Logger})
	return err
}

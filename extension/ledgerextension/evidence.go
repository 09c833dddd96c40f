package ledgerextension

import (
	"cmp"
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/otelcol-claude/otelcol-claude/internal/api"
	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
)

// EvidenceConfig configures anchors, scheduled verification and retention.
type EvidenceConfig struct{}

func defaultEvidenceConfig() EvidenceConfig { return EvidenceConfig{} }

type evidencePart struct{}

// startEvidence adds the routes that answer from the ledger alone.
func (e *ledgerExtension) startEvidence(_ context.Context, _ component.Host) error {
	(&api.Ledger{Ledger: e.handle.Ledger, OnVerdict: e.reportVerdict}).Register(&e.router)
	return e.telemetry.RegisterLedgerEntriesCallback(func(_ context.Context, o metric.Int64Observer) error {
		head, _ := e.handle.Ledger.Head()
		o.Observe(head.Size)
		return nil
	})
}

func (e *ledgerExtension) reportVerdict(v ledger.Verdict) {
	verdict := attribute.String("verdict", cmp.Or(string(v.Error), "verified"))
	e.telemetry.LedgerVerifications.Add(context.Background(), 1, metric.WithAttributes(verdict))
	if v.Error == ledger.ChainBroken {
		e.set.Logger.Error("Verification failed", zap.String("cause", v.Message))
	}
}

package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/evidence"
	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
	"github.com/otelcol-claude/otelcol-claude/internal/visible"
)

func traceFile(ctx context.Context, l *ledger.Ledger, path string, progress func(done, total int64)) (evidence.Provenance, error) {
	f, err := os.Open(path)
	if err != nil {
		return evidence.Provenance{}, err
	}
	defer f.Close()
	sum := sha256.New()
	if _, err = io.Copy(sum, f); err != nil {
		return evidence.Provenance{}, err
	}
	return evidence.TraceByScan(ctx, l, ledger.Hash(sum.Sum(nil)), progress)
}

func printProvenance(w io.Writer, p evidence.Provenance) {
	switch {
	case p.Verified:
		fmt.Fprintf(w, "Verified: run %s recorded this file's SHA-256, %s, in entry %d (span %s) at %s.\n",
			visible.Line(p.RunID), p.SHA256, *p.Entry, p.SpanID, p.Time.Format(time.RFC3339))
		for _, id := range p.OtherRuns {
			fmt.Fprintf(w, "Run %s names it too.\n", visible.Line(id))
		}
		fmt.Fprintf(w, "%s\nKey: %s\n\n%s", p.Anchor.Summary, p.Anchor.Key, p.Proof)
	case p.Error == "":
		fmt.Fprintf(w, "Not found: no entry names this file's SHA-256, %s.\n"+
			"A file that was changed later, was written by a shell command or held a secret has none on record.\n", p.SHA256)
	case p.Error == ledger.Unavailable:
		fmt.Fprintf(w, "Could not check the file (%s): %s\n", p.Error, visible.Line(p.Message))
	default:
		fmt.Fprintf(w, "FAILED (%s): %s\n", p.Error, visible.Line(p.Message))
	}
}

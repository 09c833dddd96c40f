package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/otelcol-claude/otelcol-claude/internal/home"
	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
	"github.com/otelcol-claude/otelcol-claude/internal/store"
)

func verifyCommand() *cobra.Command {
	var set ledger.Settings
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify [RUN]",
		Short: "Check that the ledger, or one run, is as it was signed",
		Long: `Check that the ledger, or one run, is as it was signed. It reads the database itself
(OTELCOL_CLAUDE_DSN, or ledger.db in the home), and needs no server and no private key.

Exit status: 0 verified; 1 changed, cut or removed; 3 no such run, or nothing could be read.`,
		Args: usage(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			progress, finish := entryProgress(cmd.ErrOrStderr())
			set.Progress = progress
			l, closeLedger, err := openLedger(set)
			if err != nil {
				return exitError{statusUnchecked, err}
			}
			defer closeLedger()
			var verdict ledger.Verdict
			if len(args) == 0 {
				verdict = l.Verify(cmd.Context())
			} else {
				verdict = l.VerifyRun(cmd.Context(), args[0])
			}
			finish()
			return reportVerdict(cmd, verdict, asJSON)
		},
	}
	cmd.Flags().StringVar(&set.PublicKeyFile, "key", "", "`file` with the ledger's first public key (default ledger.pub in the home)")
	cmd.Flags().StringArrayVar(&set.CheckpointFiles, "checkpoint", nil, "`file` with a checkpoint, kept elsewhere, that the ledger must extend")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the verdict as the API does")
	return cmd
}

// openLedger opens the ledger that the environment names, for reading.
func openLedger(set ledger.Settings) (l *ledger.Ledger, closeLedger func(), err error) {
	if set.Home, err = home.Find(); err != nil {
		return nil, nil, err
	}
	db, err := store.Open(set.Home.DSN())
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", home.EnvDSN, err)
	}
	set.Store = db
	return ledger.New(set), func() { _ = db.Close() }, nil
}

// entryProgress draws a bar if w is a terminal.
func entryProgress(w io.Writer) (progress func(done, total int64), finish func()) {
	if f, ok := w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return nil, func() {}
	}
	var bar *progressbar.ProgressBar
	progress = func(done, total int64) {
		if bar == nil || bar.IsFinished() { // a second pass gets a second bar
			bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription("Verifying"),
				progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		_ = bar.Set64(done) // a bar that cannot be drawn changes no verdict
	}
	return progress, func() {
		if bar != nil {
			_ = bar.Finish()
		}
	}
}

// reportVerdict prints a verdict, and returns the error that gives its exit status.
func reportVerdict(cmd *cobra.Command, v ledger.Verdict, asJSON bool) error {
	out := cmd.OutOrStdout()
	if !asJSON {
		printVerdict(out, v)
	} else if err := json.NewEncoder(out).Encode(v); err != nil {
		return exitError{statusUnchecked, err}
	}
	if v.Verified {
		return nil
	}
	cmd.SilenceErrors = true // it has been said
	if v.Error == ledger.ChainBroken {
		return exitError{statusBroken, errors.New(v.Message)}
	}
	return exitError{statusUnchecked, errors.New(v.Message)}
}

func printVerdict(w io.Writer, v ledger.Verdict) {
	subject := "the ledger"
	if v.RunID != nil {
		subject = fmt.Sprintf("run %+q", *v.RunID) // quoted: a sender chose it
	}
	switch {
	case v.Verified:
		fmt.Fprintf(w, "Verified: %s, %d entries", subject, v.EntryCount)
		if v.Erased > 0 {
			fmt.Fprintf(w, ", %d of them erased on the record", v.Erased)
		}
		fmt.Fprintf(w, ".\n%s\nKey: %s\n", v.Anchor.Summary, v.Anchor.Key)
	case v.Error == ledger.ChainBroken:
		fmt.Fprintf(w, "FAILED (%s): %s cannot be trusted.\n", v.Error, subject)
		for _, f := range v.Findings {
			fmt.Fprintf(w, "  %s: %s\n", f.Kind, f)
		}
	default:
		fmt.Fprintf(w, "Could not check %s (%s): %s\n", subject, v.Error, v.Message)
	}
}

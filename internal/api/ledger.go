package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
	"github.com/otelcol-claude/otelcol-claude/internal/record"
)

// writePatience is how long a stream waits for a client to take each piece. A stalled one
// would otherwise hold a database transaction for ever.
const writePatience = 30 * time.Second

// Ledger serves the routes that answer from the ledger alone.
type Ledger struct {
	Ledger *ledger.Ledger
	// OnVerdict is told of each verification.
	OnVerdict func(ledger.Verdict)

	verifying chan struct{}
}

// Register adds the routes.
func (a *Ledger) Register(rt *Router) {
	a.verifying = make(chan struct{}, 1)
	rt.Handle("GET /api/checkpoint", ReadOwn, a.checkpoint)
	rt.Handle("GET /api/verify", ReadAll, a.verify)
	rt.Handle("GET /api/runs/{id}/verify", ReadAll, a.verifyRun)
	rt.Handle("GET /api/runs/{id}/entries", ReadAll, a.entries)
}

func (a *Ledger) checkpoint(w http.ResponseWriter, r *http.Request, _ Caller) error {
	v, err := a.Ledger.View(r.Context())
	if err != nil {
		return err
	}
	v.Close()
	if v.Head.Signed == nil {
		return v.Damage
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(v.Head.Signed)
	return nil
}

func (a *Ledger) verify(w http.ResponseWriter, r *http.Request, _ Caller) error {
	select { // one pass at a time, so that many callers cannot crowd out ingest
	case a.verifying <- struct{}{}:
		defer func() { <-a.verifying }()
	case <-r.Context().Done():
		return r.Context().Err()
	}
	return a.writeVerdict(w, a.Ledger.Verify(r.Context()))
}

func (a *Ledger) verifyRun(w http.ResponseWriter, r *http.Request, _ Caller) error {
	return a.writeVerdict(w, a.Ledger.VerifyRun(r.Context(), r.PathValue("id")))
}

func (a *Ledger) writeVerdict(w http.ResponseWriter, v ledger.Verdict) error {
	a.OnVerdict(v)
	status := http.StatusOK // for damage too: the question was answered
	if v.Error != "" && v.Error != ledger.ChainBroken {
		status = failureStatus[v.Error]
	}
	return WriteJSON(w, status, v)
}

var failureStatus = map[ledger.Failure]int{
	ledger.ChainBroken:  http.StatusConflict,
	ledger.RunNotFound:  http.StatusNotFound,
	ledger.RunAmbiguous: http.StatusBadRequest,
	ledger.Unavailable:  http.StatusServiceUnavailable,
}

func ledgerError(err error) *Error {
	failure := ledger.Unavailable
	matches, ambiguous := errors.AsType[ledger.Ambiguous](err)
	if _, damaged := errors.AsType[ledger.Damage](err); damaged {
		failure = ledger.ChainBroken
	} else if ambiguous {
		failure = ledger.RunAmbiguous
	} else if errors.Is(err, ledger.ErrRunNotFound) {
		failure = ledger.RunNotFound
	}
	return &Error{Status: failureStatus[failure], Code: string(failure), Message: err.Error(), Matches: matches}
}

func (a *Ledger) entries(w http.ResponseWriter, r *http.Request, _ Caller) error {
	ctx := r.Context()
	v, err := a.Ledger.View(ctx)
	if err != nil {
		return err
	}
	defer v.Close()
	id, err := v.Resolve(ctx, r.PathValue("id"))
	if errors.Is(err, ledger.ErrRunNotFound) && v.Damage != nil {
		return v.Damage
	} else if err != nil {
		return err
	}
	indexes, err := v.Indexes(ctx, ledger.RunHash(id))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	control, lines := http.NewResponseController(w), json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // a writer without deadlines has none to clear
	err = v.Entries(ctx, indexes, func(e ledger.Entry) error {
		_ = control.SetWriteDeadline(time.Now().Add(writePatience))
		return lines.Encode(record.NewEntryJSON(id, e))
	})
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to break the connection, so that a part is not taken for the whole
	}
	return nil
}

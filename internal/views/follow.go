package views

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
)

// Recording comes first. While the ledger grows and no query waits, the follower rests for
// restFactor times as long as it worked, within these bounds. What arrives meanwhile makes a batch.
const (
	restFactor = 9
	leastRest  = 100 * time.Millisecond
	mostRest   = 10 * time.Second
)

const (
	// settleEvery is how many batches of a backlog are filed for each group that is settled.
	settleEvery = 8
	// quietFailures is how many failures in a row go unlogged: at a first start there is no ledger yet.
	quietFailures = 3
	retryAfter    = time.Second
	// stepLimit ends a step whose connection has gone silent. It doubles each time, in case the step is only long.
	stepLimit = 30 * time.Second
)

// Follow keeps the views up to date until ctx ends. One process at a time should call it,
// though more would only take turns.
func (v *Views) Follow(ctx context.Context) {
	f := follower{Views: v, setsRules: true}
	for failures, limit := 0, stepLimit; ctx.Err() == nil; {
		_, grown := v.ledger.Head()
		began := time.Now()
		bounded, cancel := context.WithTimeout(ctx, limit)
		more, err := f.step(bounded)
		if cancel(); err != nil && time.Since(began) >= limit {
			limit *= 2
		}
		rest := min(max(restFactor*time.Since(began), leastRest), mostRest)
		if err != nil {
			if failures++; failures == quietFailures+1 && ctx.Err() == nil {
				v.log.Warn("The views cannot follow the ledger", zap.Error(err))
			}
			pause(ctx, leastRest, nil, nil)
			pause(ctx, retryAfter, v.hurry, nil)
			continue
		}
		failures = 0
		if !more {
			rested := time.Now().Add(rest)
			pause(ctx, v.poll, v.hurry, grown)
			rest = max(time.Until(rested), leastRest)
		}
		if f.busy = closed(grown); f.busy && v.waiting.Load() == 0 {
			pause(ctx, rest, v.hurry, nil)
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// pause returns after a time, or once either channel is ready or ctx has ended.
func pause(ctx context.Context, d time.Duration, this, that <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-this:
	case <-that:
	case <-ctx.Done():
	}
}

// CatchUp does the follower's work until none is left. It is safe beside a running follower.
// If the ledger is damaged it returns the ledger.Damage.
func (v *Views) CatchUp(ctx context.Context) error {
	f := follower{Views: v}
	for {
		if more, err := f.step(ctx); err != nil || !more {
			return err
		}
	}
}

// Rebuild empties the views and makes them again from the ledger. If the ledger is damaged
// it returns the ledger.Damage and leaves them alone, since they may be all that is left.
func (v *Views) Rebuild(ctx context.Context) error {
	err := v.inLedger(ctx, func(view *ledger.View) error {
		return v.change(ctx, func(t *tx) error {
			if _, err := t.flagger(); err != nil {
				t.rules = v.rules
			}
			return t.reset(view.Head.Origin, t.rules)
		})
	})
	if _, err = v.db.mend(ctx, err); err != nil {
		return fmt.Errorf("empty the views: %w", err)
	}
	return v.CatchUp(ctx)
}

type follower struct {
	*Views
	setsRules bool
	batches   int
	busy      bool // the ledger has grown since the last step began
	mended    bool // the tables were discarded, and nothing has gone right since
}

// step does a bounded piece of work, and reports whether more waits.
func (f *follower) step(ctx context.Context) (more bool, err error) {
	if more, err = f.work(ctx); err == nil || f.mended {
		f.mended = f.mended && err != nil
		return more, err
	}
	cause := err
	if f.mended, err = f.db.mend(ctx, cause); f.mended {
		f.log.Warn("The views are past use, and will be made afresh", zap.Error(cause))
	}
	return f.mended, err
}

func (f *follower) work(ctx context.Context) (more bool, err error) {
	// Most steps find nothing to do, and should take no lock.
	view, err := f.ledger.View(ctx)
	if err != nil {
		return false, err
	}
	view.Close()
	if err := f.db.prepare(ctx); err != nil {
		return false, err
	}
	p, err := f.progress(ctx)
	if err != nil {
		return false, err
	}
	if view.Damage == nil && (!f.accepts(&p.state) || !p.at(view.Head) || p.filed != view.Head.Size) {
		err = f.change(ctx, func(t *tx) error {
			// This view is opened under the lock, so that no other writer has seen a later head.
			err := f.inLedger(ctx, func(view *ledger.View) error { return f.advance(t, view) })
			p.state, p.stale = t.state, true
			return err
		})
		more, f.batches = p.filed < p.headSize, f.batches+1
	}
	if err != nil || more && f.batches%settleEvery != 0 {
		return more, err
	}
	if p.stale && p.current() {
		err = f.change(ctx, func(t *tx) error {
			waiting, err := f.settleOldest(t)
			more = more || waiting
			return err
		})
	}
	if err == nil && p.unscrubbed && (view.Damage != nil || p.filed == p.headSize || f.waiting.Load() > 0) {
		err = f.scrub(ctx, p.epoch)
	}
	if err == nil && !more && view.Damage != nil {
		return false, view.Damage
	}
	return more, err
}

func (f *follower) accepts(s *state) bool {
	return s.current() && (!f.setsRules || bytes.Equal(s.rules, f.rules))
}

// change is database.write that wakes those who wait.
func (v *Views) change(ctx context.Context, use func(*tx) error) error {
	defer v.advanced.raise()
	return v.db.write(ctx, use)
}

// advance files a batch, after starting afresh if the tables were made from anything else.
func (f *follower) advance(t *tx, view *ledger.View) error {
	follows, err := t.follows(t.ctx, view)
	if err != nil {
		return err
	}
	if !follows || !f.accepts(&t.state) {
		if t.format != nil {
			f.log.Warn("The views were made from another ledger, or by other rules, and will be made afresh")
		}
		if err := t.reset(view.Head.Origin, f.rules); err != nil {
			return err
		}
	}
	if f.busy {
		return f.file(t, view, pipeline{})
	}
	return f.file(t, view, wide())
}

// scrub removes from the files what was forgotten up to an epoch.
func (v *Views) scrub(ctx context.Context, epoch int64) error {
	if err := v.db.scrub(ctx, v.db.writer); err != nil {
		return fmt.Errorf("remove erased bytes from the views: %w", judge(v.db, err))
	}
	return v.change(ctx, func(t *tx) error { return t.exec(`UPDATE view_state SET unscrubbed = 0 WHERE epoch = ?`, epoch) })
}

package views

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
)

// errNotMade says that there are no views of this ledger, in this program's format.
var errNotMade = errors.New("the views of this ledger have not been made yet: try again shortly")

// progress is how far the follower has come.
type progress struct {
	state
	stale   bool
	settled int64 // every table reflects the entries before this one
}

func (v *Views) progress(ctx context.Context) (p progress, err error) {
	err = v.db.read(ctx, func(t *tx) error {
		p.state = t.state
		return t.scan(`SELECT min(since) IS NOT NULL, coalesce(min(since), ?) FROM view_stale`, []any{t.filed}, &p.stale, &p.settled)
	})
	return p, err
}

// A standing is the follower's progress, beside the ledger as it was just after.
type standing struct {
	progress
	size   int64
	damage error // the ledger is damaged or out of reach, so the follower cannot go on
}

// standLimit is how long a database has to say where it stands.
const standLimit = 5 * time.Second

// stand fails unless there are views that can be served.
func (v *Views) stand(ctx context.Context) (s standing, err error) {
	brief, cancel := context.WithCancel(ctx) // the ledger would take a deadline for an outage
	defer cancel()
	defer time.AfterFunc(standLimit, cancel).Stop()
	s.progress, err = v.progress(brief)
	view, unread := v.ledger.View(brief)
	if s.damage = unread; unread == nil {
		view.Close()
		if s.size = view.Head.Size; view.Damage != nil {
			s.damage = view.Damage
		} else if s.origin != view.Head.Origin || s.headSize >= s.size && !s.at(view.Head) {
			s.format = nil
		}
	}
	if s.damage != nil && (err != nil || !s.current()) {
		return s, s.damage
	}
	if err == nil && !s.current() {
		err = errNotMade
	}
	return s, err
}

// await waits until done holds for the size that the ledger has now, or the follower can get no
// further, or, unless thorough, for the views' patience. It reports whether done came to hold.
func (v *Views) await(ctx context.Context, thorough bool, done func(p progress, size int64) bool) (bool, error) {
	deadline, target := time.Now().Add(v.patience), int64(-1)
	v.waiting.Add(1)
	defer v.waiting.Add(-1)
	for poll := 5 * time.Millisecond; ; poll = min(2*poll, 50*time.Millisecond) {
		advanced := v.advanced.next()
		s, err := v.stand(ctx)
		if target < 0 && s.damage == nil {
			target = s.size
		}
		if thorough && err == nil && !errors.As(s.damage, new(ledger.Damage)) {
			err = s.damage // an outage may end in a moment, and what was missed would then matter
		}
		late := time.Now().After(deadline)
		switch {
		case ctx.Err() != nil:
			return false, fmt.Errorf("wait for the views: %w", ctx.Err())
		case thorough && errors.Is(err, errNotMade):
		case err != nil:
			if late || errors.As(err, new(ledger.Damage)) {
				return false, err
			}
		case s.damage == nil && done(s.progress, target):
			return true, nil
		case s.damage != nil && !s.stale, late && !thorough:
			return false, nil
		}
		select {
		case v.hurry <- struct{}{}:
		default:
		}
		pause(ctx, poll, advanced, nil)
	}
}

func settledUpTo(p progress, size int64) bool { return p.settled >= size }

// query waits briefly for the follower, and then calls use with a snapshot.
func (v *Views) query(ctx context.Context, use func(*tx) error) (Freshness, error) {
	fresh, err := v.await(ctx, false, settledUpTo)
	if err != nil {
		return Freshness{}, err
	}
	return Freshness{Behind: !fresh}, v.snapshot(ctx, use)
}

// queryAll is query that waits for as long as the follower can go on.
func (v *Views) queryAll(ctx context.Context, use func(*tx) error) error {
	if _, err := v.await(ctx, true, settledUpTo); err != nil {
		return err
	}
	return v.snapshot(ctx, use)
}

func (v *Views) snapshot(ctx context.Context, use func(*tx) error) error {
	return v.db.read(ctx, func(t *tx) error {
		if !t.current() {
			return errNotMade
		}
		return use(t)
	})
}

// Purged waits until every erase entry with an index below size has been applied to the
// views, and the erased bytes are in none of their SQLite files.
func (v *Views) Purged(ctx context.Context, size int64) error {
	done, err := v.await(ctx, true, func(p progress, _ int64) bool { return p.filed >= size && !p.unscrubbed })
	if err == nil && !done {
		err = errors.New("the views cannot be purged while the ledger is damaged or out of reach")
	}
	return err
}

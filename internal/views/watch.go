package views

import (
	"context"
	"fmt"
	"reflect"
)

// Await returns the run in scope with an id, or a unique prefix, once its version is not this one.
func (v *Views) Await(ctx context.Context, scope Scope, prefix string, version int64) (*Story, error) {
	s, err := v.Story(ctx, scope, prefix)
	if err != nil || s.Run.Version != version {
		return s, err
	}
	return v.next(ctx, scope, s)
}

// next waits for a story's next version. It does not hurry the follower: a page that is
// left open must not make every event a batch of its own.
func (v *Views) next(ctx context.Context, scope Scope, s *Story) (later *Story, err error) {
	for {
		advanced := v.advanced.next()
		err := v.snapshot(ctx, func(t *tx) error {
			var last int64
			err := t.scan(`SELECT coalesce(max(last), -1) FROM view_facts WHERE run = ?`, []any{t.keyOfRun(s.Run.ID)}, &last)
			if err == nil && last >= s.Run.Version { // it is less while the views are made afresh
				later, err = v.open(t, scope, s.Run.ID)
			}
			return err
		})
		if ctx.Err() != nil {
			return nil, fmt.Errorf("wait for the run: %w", ctx.Err())
		} else if err != nil || later != nil {
			return later, err
		}
		pause(ctx, v.poll, advanced, nil)
	}
}

// Watch sends what has changed in a run's timeline since a version, and then each further
// change, until ctx ends or send fails. A caller who resumes from the version of the last
// change that it received misses none and gets none twice. Version 0 is before the first entry.
func (v *Views) Watch(ctx context.Context, scope Scope, prefix string, version int64, send func(Change) error) error {
	s, err := v.Story(ctx, scope, prefix)
	if err != nil {
		return err
	}
	known, err := v.earlier(ctx, s, version)
	for err == nil {
		if known != s.snap {
			if err := send(s.since(known)); err != nil {
				return err
			}
		}
		known = s.snap
		s, err = v.next(ctx, scope, s)
	}
	return err
}

// earlier returns a story as it was at a version; nil if it had no such version.
func (v *Views) earlier(ctx context.Context, s *Story, version int64) (snap *snapshot, err error) {
	if version == s.Run.Version {
		return s.snap, nil
	} else if version <= 0 || version > s.Run.Version {
		return nil, nil
	}
	err = v.snapshot(ctx, func(t *tx) error {
		f, p := new(folding), pipeline{}
		err := t.eachChunk(`run = ?`, []any{t.keyOfRun(s.Run.ID)}, func(_ int64, chunk []byte) error { return p.start(f.take(chunk, version)) })
		if err == nil && f.builder != nil && f.version == version {
			snap, err = f.build(s.snap.context, v.prices)
		}
		return err
	})
	return snap, err
}

func (s *Story) since(known *snapshot) Change {
	change := Change{Run: s.Run, Rows: []Row{}, Removed: []string{}}
	// After an erasure, what the caller was sent can no longer be worked out.
	if known == nil || known.lastErasure != s.snap.lastErasure {
		change.Reset, change.Rows = true, s.Rows()
		return change
	}
	before := make(map[string]*Row, len(known.rows))
	for i, r := range known.rows {
		before[r.ID] = &known.rows[i]
	}
	for i, r := range s.Rows() {
		if !reflect.DeepEqual(before[r.ID], &s.Rows()[i]) {
			change.Rows = append(change.Rows, r)
		}
		delete(before, r.ID)
	}
	for _, r := range known.rows {
		if before[r.ID] != nil {
			change.Removed = append(change.Removed, r.ID)
		}
	}
	return change
}

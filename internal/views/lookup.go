package views

import (
	"context"
	"time"
)

// The lookups here decide what is exported or erased. So each waits for the follower until
// ctx ends, unless damage to the ledger has stopped it.

// ByDigest returns, oldest first, the index of the first entry of each run in scope that
// has a digest among its Digests. The caller must check the entry itself.
func (v *Views) ByDigest(ctx context.Context, scope Scope, digest [32]byte) (entries []int64, err error) {
	err = v.queryAll(ctx, func(t *tx) error {
		c := t.visible(scope)
		c.add(`d.digest = ?`, t.keyOfHash(digest))
		entries, err = column[int64](t, `SELECT d.idx FROM view_digests d JOIN view_runs r ON r.run = d.run`+c.String()+` ORDER BY d.idx LIMIT ?`,
			append(c.args, MaxLimit)...)
		return err
	})
	return entries, err
}

// RunsOf returns the runs that name a person as their user, or that the person wrote to as
// an authenticated sender, in any letter case.
func (v *Views) RunsOf(ctx context.Context, person string) ([]string, error) {
	return v.ids(ctx, func(t *tx, c *conditions) {
		c.add(t.contains("r.terms")+` OR `+t.contains("r.terms"), term(fieldUser, person), term(fieldSender, person))
	})
}

// RunsIdleSince returns the runs with content whose last event the collector received before a time.
func (v *Views) RunsIdleSince(ctx context.Context, since time.Time) ([]string, error) {
	return v.ids(ctx, func(_ *tx, c *conditions) { c.add(`r.received > 0 AND r.received < ?`, since.UnixMicro()) })
}

// Forks returns the runs that hold a copy of some of a run's history.
func (v *Views) Forks(ctx context.Context, id string) ([]string, error) {
	return v.ids(ctx, func(t *tx, c *conditions) {
		c.add(`r.run IN (SELECT run FROM view_links WHERE other = ? AND fork = 1)`, t.keyOfRun(id))
	})
}

func (v *Views) ids(ctx context.Context, where func(*tx, *conditions)) (ids []string, err error) {
	err = v.queryAll(ctx, func(t *tx) error {
		var c conditions
		where(t, &c)
		ids, err = column[string](t, `SELECT r.id FROM view_runs r`+c.String()+` ORDER BY r.started, r.id`, c.args...)
		return err
	})
	return ids, err
}

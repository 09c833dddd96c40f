package views

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
)

// Check makes every run's facts and rows again from the ledger, mends what differs, and
// returns a sentence for each run that it mended. It leaves alone the facts of entries that
// are no longer as signed. Its memory grows with the runs, and not with their entries.
func (v *Views) Check(ctx context.Context) (repaired []string, err error) {
	c := check{Views: v, seed: maphash.MakeSeed(), runs: map[int64]*expected{}}
	err = c.all(ctx)
	if errors.Is(err, errMalformed) {
		return append(c.repaired, "The views held rows that could not be read, and were made afresh."), v.Rebuild(ctx)
	}
	if errors.Is(err, errAfresh) {
		err = nil
	}
	return c.repaired, err
}

// errAfresh ends a check of views that have been emptied since it began.
var errAfresh = errors.New("the views are being made afresh")

type check struct {
	*Views
	began    state // the check is of the entries that had been filed then
	rules    *flagger
	seed     maphash.Seed
	runs     map[int64]*expected
	repaired []string
}

// expected is what the ledger says of one run's facts.
type expected struct {
	hash  ledger.Hash // zero for a run that only the views have
	sum   uint64      // of the facts' hashes
	facts int
}

func (c *check) all(ctx context.Context) error {
	if err := c.CatchUp(ctx); err != nil {
		return err
	}
	err := c.snapshot(ctx, func(t *tx) (err error) {
		c.began = t.state
		for _, tb := range tablesOfRuns {
			runs, err := column[int64](t, `SELECT DISTINCT run FROM `+tb.name)
			if err != nil {
				return err
			}
			for _, run := range runs {
				c.runs[run] = &expected{}
			}
		}
		c.rules, err = t.flagger()
		return err
	})
	for next := int64(0); err == nil && next < c.began.filed; {
		yield := c.yielding(ctx)
		err = c.inLedger(ctx, func(view *ledger.View) (err error) {
			next, err = readBatch(ctx, view, c.rules, pipeline{}, next, c.began.filed, c.expect)
			return err
		})
		yield()
	}
	for runs := slices.Collect(maps.Keys(c.runs)); err == nil && len(runs) > 0; {
		n, facts := 1, c.runs[runs[0]].facts
		for ; n < min(len(runs), groupRuns) && facts+c.runs[runs[n]].facts <= groupEntries; n++ {
			facts += c.runs[runs[n]].facts
		}
		yield := c.yielding(ctx)
		err = c.change(ctx, func(t *tx) error { return c.group(t, runs[:n]) })
		yield()
		runs = runs[n:]
	}
	if err != nil {
		return err
	}
	slices.Sort(c.repaired)
	return c.CatchUp(ctx)
}

// yielding returns a function that rests for as long as has passed, if the ledger has grown meanwhile.
func (c *check) yielding(ctx context.Context) func() {
	_, grown := c.ledger.Head()
	began := time.Now()
	return func() {
		if closed(grown) {
			pause(ctx, time.Since(began), nil, nil)
		}
	}
}

func (c *check) expect(e ledger.Entry, encoded []byte) {
	run := c.began.keyOfHash(e.Run)
	if c.runs[run] == nil {
		c.runs[run] = &expected{}
	}
	x := c.runs[run]
	if x.hash = e.Run; encoded != nil {
		x.sum, x.facts = x.sum+maphash.Bytes(c.seed, encoded), x.facts+1
	}
}

func (c *check) group(t *tx, group []int64) error {
	if string(t.salt) != string(c.began.salt) {
		return errAfresh
	}
	before, all := map[int64]uint64{}, map[int64]uint64{}
	err := t.eachChunk(t.among("run"), []any{group}, func(run int64, chunk []byte) error {
		return unpack(chunk, func(f *fact, encoded []byte) {
			hash := maphash.Bytes(c.seed, encoded)
			if all[run] += hash; f.Index < c.began.filed {
				before[run] += hash
			}
		})
	})
	if err != nil {
		return err
	}
	mended := map[int64]bool{}
	for _, run := range group {
		if before[run] != c.runs[run].sum {
			err := c.inLedger(t.ctx, func(view *ledger.View) (err error) {
				mended[run], err = c.refile(t, view, run, all[run])
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	// The rows of a stale run are expected to differ, and so are those that depend on one.
	// The follower is about to settle them.
	waiting, err := column[int64](t, `SELECT run FROM view_stale WHERE `+t.among("run")+`
		UNION SELECT run FROM view_links WHERE `+t.among("run")+` AND other IN (SELECT run FROM view_stale)`, group, group)
	if err != nil {
		return err
	}
	group = slices.DeleteFunc(slices.Clone(group), func(run int64) bool { return !mended[run] && slices.Contains(waiting, run) })
	changed, err := c.settle(t, group, nil)
	if err != nil {
		return err
	}
	for _, run := range group {
		if mended[run] || changed[run] {
			if err := c.report(t, run); err != nil {
				return err
			}
		}
	}
	return t.writeState()
}

// refile replaces a run's facts, whose hashes have a sum, with the ledger's, and reports
// whether they were wrong. They are not if the run is damaged, or was erased a moment ago.
func (c *check) refile(t *tx, view *ledger.View, run int64, stored uint64) (bool, error) {
	fresh := chunks{run: run}
	var sum uint64
	if hash := c.runs[run].hash; hash != (ledger.Hash{}) {
		indexes, err := view.Indexes(t.ctx, hash)
		if err != nil {
			return false, err
		}
		judged := int64(len(indexes)) == view.Run(hash).Length
		err = view.Entries(t.ctx, indexes, func(e ledger.Entry) error {
			judged = judged && (e.Status == ledger.StatusVerified || e.Status == ledger.StatusErased) && (e.Kind != ledger.KindErase || e.Index < t.filed)
			if encoded := encodeFact(e, c.rules); encoded != nil && e.Index < t.filed {
				fresh.add(e.Index, encoded)
				sum += maphash.Bytes(c.seed, encoded)
			}
			return nil
		})
		if err != nil || !judged || sum == stored {
			return false, err
		}
	}
	t.forget()
	return true, t.replaceChunks(&fresh, -1<<63)
}

func (c *check) report(t *tx, run int64) error {
	var id string
	err := t.scan(`SELECT id FROM view_runs WHERE run = ?`, []any{run}, &id)
	if id == "" {
		c.repaired = append(c.repaired, "The views had rows of a run that the ledger lacks, which were removed.")
	} else {
		c.repaired = append(c.repaired, fmt.Sprintf("The views of run %+q differed from the ledger, and were made again.", id))
	}
	return err
}

package views

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// Only runs with cacheFrom facts are worth keeping; the cache holds cacheFacts of them in
// all, or its latest run alone; and it is emptied when nobody has used it for cacheIdle.
const (
	cacheFrom  = 500
	cacheFacts = 150_000
	cacheIdle  = 2 * time.Minute
)

// cache keeps the foldings of long runs, so that each new fact is read once. A nil cache keeps nothing.
type cache struct {
	mu    sync.Mutex
	epoch int64
	kept  []cached // the latest last
	idle  *time.Timer
}

type cached struct {
	run     int64
	folding *folding
	facts   int
}

func (c *cache) find(epoch, run int64) *folding {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.epoch != epoch {
		c.epoch, c.kept = epoch, nil
	}
	if i := slices.IndexFunc(c.kept, func(k cached) bool { return k.run == run }); i >= 0 {
		return c.kept[i].folding
	}
	return nil
}

func (c *cache) keep(epoch, run int64, f *folding) {
	if c == nil || f.facts() < cacheFrom {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.epoch != epoch {
		return
	}
	c.kept = append(slices.DeleteFunc(c.kept, func(k cached) bool { return k.run == run }), cached{run, f, f.facts()})
	for i, total := len(c.kept)-2, f.facts(); i >= 0; i-- {
		if total += c.kept[i].facts; total > cacheFacts {
			c.kept = slices.Delete(c.kept, 0, i+1)
			break
		}
	}
	if c.idle != nil {
		c.idle.Stop()
	}
	c.idle = time.AfterFunc(cacheIdle, c.empty)
}

func (c *cache) empty() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept = nil; c.idle != nil {
		c.idle.Stop()
	}
}

// foldings are some runs' foldings, each locked. Only the one writer ever holds more than one.
type foldings struct {
	t     *tx
	cache *cache
	byRun map[int64]*folding
}

func (t *tx) foldings(c *cache) *foldings { return &foldings{t, c, map[int64]*folding{}} }

// load adds runs. One without facts has an empty folding.
func (fs *foldings) load(p pipeline, runs ...int64) error {
	t := fs.t
	take := func(run int64, chunk []byte) error { return p.start(fs.byRun[run].take(chunk, t.filed)) }
	var unknown []int64
	for _, run := range runs {
		if fs.byRun[run] != nil {
			continue
		}
		f := fs.cache.find(t.epoch, run)
		known := f != nil
		if !known {
			f, unknown = &folding{}, append(unknown, run)
		}
		f.mu.Lock()
		if fs.byRun[run] = f; known {
			if err := t.eachChunk(`run = ? AND last >= ?`, []any{run, f.version}, take); err != nil {
				return fmt.Errorf("read facts: %w", err)
			}
		}
	}
	if unknown != nil {
		if err := t.eachChunk(t.among("run"), []any{unknown}, take); err != nil {
			return fmt.Errorf("read facts: %w", err)
		}
	}
	return p.finish(0)
}

// release unlocks the foldings.
func (fs *foldings) release() {
	for run, f := range fs.byRun {
		fs.cache.keep(fs.t.epoch, run, f)
		f.mu.Unlock()
	}
}

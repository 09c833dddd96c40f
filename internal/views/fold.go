package views

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/record"
	"github.com/otelcol-claude/otelcol-claude/internal/session"
)

// A folding is one run's facts taken together, in order of index.
type folding struct {
	mu sync.Mutex

	id, owner                    string
	version                      int64 // one more than the last fact's index
	events, erasures, unreadable int
	received                     int64 // when the last event was
	lastErasure                  sighting
	builder                      *session.Builder
	subjects                     map[subjectKey]*subject
	unplaced                     []sighting          // the subjects that are no rows of the conversation
	secrets                      map[string]sighting // the first of each
	digests                      map[[32]byte]int64  // likewise

	// The small chunks at the end of the run: how many, and from which index.
	loose     int
	looseFrom int64

	built *snapshot // the latest
}

type sighting struct{ entry, time int64 }

// subjectKey names a tool call, or else a step.
type subjectKey struct {
	toolID string
	step   session.StepKind
	entry  int64
}

// A subject is what all witnesses' notes say of one tool call or step.
type subject struct {
	entries []int64
	texts   []wording
	sieves  []sieved
	secrets []string
	files   bool
}

type wording struct {
	entry int64
	text  []byte
	flags []string
	hook  bool
}

type sieved struct {
	entry int64
	sieve sieve
	sum   uint32
}

// maxWordings bounds the accounts that search keeps of one call. Honest witnesses give three or four.
const maxWordings = 16

func (f *folding) facts() int { return f.events + f.erasures + f.unreadable }

func (f *folding) add(x *fact) {
	f.version = x.Index + 1
	if f.builder == nil && x.Run != "" {
		f.id, f.builder = x.Run, session.NewBuilder(x.Run)
		f.subjects, f.secrets, f.digests = map[subjectKey]*subject{}, map[string]sighting{}, map[[32]byte]int64{}
	}
	switch {
	case x.Unreadable || f.builder == nil:
		f.unreadable++
		return
	case x.Erasure:
		f.erasures, f.lastErasure = f.erasures+1, sighting{x.Index, x.Received}
		return
	case f.events == 0 && f.id != record.Unattributed:
		f.owner = x.Sender
	}
	f.events, f.received = f.events+1, x.Received
	f.builder.Add(x.Observations...)
	for _, n := range x.Notes {
		key := subjectKey{toolID: n.ToolID}
		if n.ToolID == "" {
			key = subjectKey{step: n.Step, entry: x.Index}
		}
		if f.subjects[key] == nil {
			f.subjects[key] = &subject{}
		}
		if f.subjects[key].add(x.Index, n); n.Step == KindEntry {
			f.unplaced = append(f.unplaced, sighting{x.Index, x.Received - x.Lag})
		}
	}
	for _, secret := range x.Secrets {
		if _, seen := f.secrets[secret]; !seen {
			f.secrets[secret] = sighting{x.Index, x.Received - x.Lag}
		}
	}
	for _, digest := range x.Digests {
		if _, seen := f.digests[digest]; !seen {
			f.digests[digest] = x.Index
		}
	}
}

func (s *subject) add(entry int64, n note) {
	s.entries, s.secrets, s.files = append(s.entries, entry), append(s.secrets, n.Secrets...), s.files || n.Files
	known := slices.ContainsFunc(s.sieves, func(other sieved) bool { return other.sum == n.Sum && bytes.Equal(other.sieve, n.Sieve) })
	if len(n.Sieve) > 0 && !known && len(s.sieves) < maxWordings {
		s.sieves = append(s.sieves, sieved{entry, n.Sieve, n.Sum})
	}
	if len(n.Text) == 0 && len(n.Flags) == 0 {
		return
	}
	i := slices.IndexFunc(s.texts, func(w wording) bool { return bytes.Equal(w.text, n.Text) })
	switch {
	case i < 0 && len(s.texts) < maxWordings:
		s.texts = append(s.texts, wording{entry, n.Text, n.Flags, n.Hook})
	case i < 0:
	case n.Hook == s.texts[i].hook:
		s.texts[i].flags = sorted(append(s.texts[i].flags, n.Flags...))
	case n.Hook: // only a hook knows the project's root, and the others' flags rest on a guess at it
		s.texts[i].flags, s.texts[i].hook = n.Flags, true
	}
}

func (s *subject) flags() []string {
	flags := []string{}
	for _, w := range s.texts {
		flags = append(flags, w.flags...)
	}
	return sorted(flags)
}

// take adds those of a chunk's facts that are new and come before an index.
func (f *folding) take(chunk []byte, before int64) error {
	if f.loose++; len(chunk) >= smallChunk {
		f.loose = 0
	} else if f.loose == 1 {
		f.looseFrom = f.version
	}
	return unpack(chunk, func(x *fact, _ []byte) {
		if x.Index >= f.version && x.Index < before {
			f.add(x)
		}
	})
}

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
func (fs *foldings) load(runs ...int64) error {
	t := fs.t
	take := func(run int64, chunk []byte) error { return fs.byRun[run].take(chunk, t.filed) }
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
	return nil
}

// release unlocks the foldings.
func (fs *foldings) release() {
	for run, f := range fs.byRun {
		fs.cache.keep(fs.t.epoch, run, f)
		f.mu.Unlock()
	}
}

package views

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelcol-claude/otelcol-claude/internal/session"
)

// Search has no index of words, which could not find a substring, and none of trigrams,
// which would outweigh the ledger. It scans blocks: some of one run's rows, in order of time,
// as folded text. The database passes over the blocks that lack the bytes wanted.
const (
	blockItems = 128
	blockBytes = 256 << 10
)

// An item is a row in a block.
type item struct {
	time, turn int64
	id         []byte
	terms      terms
	text       []byte
	entries    []byte // those that hold the text: a number each
	sieves     []byte // of the outputs: an entry's number and a sieve each
}

func appendNumber(b []byte, n int64) []byte { return protowire.AppendVarint(b, uint64(n)) }

// eachItem visits a block's items, which have no sieves if sieves is empty.
func eachItem(items, sieves []byte, visit func(*item)) error {
	var it item
	r, s := reader{rest: items}, reader{rest: sieves}
	for len(r.rest) > 0 {
		it = item{time: r.number(), turn: r.number(), id: r.bytes(), terms: r.bytes(), text: r.bytes(), entries: r.bytes()}
		if len(sieves) > 0 {
			it.sieves = s.bytes()
		}
		if r.bad || s.bad {
			return fmt.Errorf("%w: a block ends inside an item", errMalformed)
		}
		visit(&it)
	}
	return nil
}

// blocks returns the rows of a run's blocks. A new item changes only the last, as a rule.
func blocks(run int64, all []item) (rows []row) {
	slices.SortStableFunc(all, func(a, b item) int { return cmp.Compare(a.time, b.time) })
	var items, sieves []byte
	first := 0
	for i, it := range all {
		items = appendNumber(appendNumber(items, it.time), it.turn)
		for _, part := range [][]byte{it.id, it.terms, it.text, it.entries} {
			items = protowire.AppendBytes(items, part)
		}
		sieves = protowire.AppendBytes(sieves, it.sieves)
		if i+1 == len(all) || i+1-first == blockItems || len(items) >= blockBytes {
			rows = append(rows, row{run, int64(len(rows)), all[first].time, it.time, items, sieves})
			items, sieves, first = make([]byte, 0, len(items)), make([]byte, 0, len(sieves)), i+1
		}
	}
	return rows
}

// items returns what search can find of a run.
func (f *folding) items(s *snapshot) []item {
	items := make([]item, 0, len(s.rows))
	elsewhere := maps.Clone(f.secrets)
	add := func(r *Row, notes *subject) {
		notes.secrets = sorted(notes.secrets)
		for _, secret := range notes.secrets {
			delete(elsewhere, secret)
		}
		items = append(items, newItem(r, notes))
	}
	for i := range s.rows {
		r := &s.rows[i]
		if r.Tool != nil {
			add(r, cmp.Or(f.subjects[subjectKey{toolID: r.Tool.ID}], &subject{}))
			continue
		}
		// An agent's task is an argument of the call that started it.
		isTask := r.Kind == session.StepPrompt && i > 0 && s.rows[i-1].Tool != nil && s.rows[i-1].Agent != nil
		if notes := f.subjects[subjectKey{step: r.Kind, entry: r.Entry}]; notes != nil && !isTask {
			add(r, notes)
		}
	}
	for _, seen := range f.unplaced {
		add(seen.row(), f.subjects[subjectKey{step: KindEntry, entry: seen.entry}])
	}
	for _, secret := range slices.Sorted(maps.Keys(elsewhere)) {
		seen := elsewhere[secret]
		add(seen.row(), &subject{entries: []int64{seen.entry}, secrets: []string{secret}})
	}
	return items
}

func (s sighting) row() *Row {
	return &Row{ID: rowID(KindEntry, strconv.FormatInt(s.entry, 10)), Kind: KindEntry, Time: time.UnixMicro(s.time)}
}

func newItem(r *Row, notes *subject) item {
	it := item{time: r.Time.UnixMicro(), turn: int64(r.Turn), id: []byte(r.ID), terms: make(terms, 0, 64)}
	it.terms = it.terms.with(fieldKind, string(r.Kind)).with(fieldAgent, r.AgentID).with(fieldSecret, notes.secrets...)
	if t := r.Tool; t != nil {
		it.terms = it.terms.with(fieldTool, t.Name).with(fieldOutcome, string(t.Outcome)).
			with(fieldApprover, string(t.Approver)).with(fieldFlag, t.Flags...)
	}
	if notes.files {
		it.terms = it.terms.with(fieldFiles, yes)
	}
	for _, w := range notes.texts {
		it.text, it.entries = append(append(it.text, w.text...), separator...), appendNumber(it.entries, w.entry)
	}
	for _, s := range notes.sieves {
		it.sieves = protowire.AppendBytes(appendNumber(it.sieves, s.entry), s.sieve)
	}
	if it.entries == nil && len(notes.entries) > 0 {
		it.entries = appendNumber(nil, notes.entries[0])
	}
	return it
}

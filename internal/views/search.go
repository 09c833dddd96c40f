package views

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
	"github.com/otelcol-claude/otelcol-claude/internal/session"
)

// searchPatience is how long a search reads outputs before it ends its page.
const searchPatience = 5 * time.Second

// Search finds rows. Without a text it finds all the prompts, commands and tool calls that pass the filters.
func (v *Views) Search(ctx context.Context, scope Scope, q SearchQuery) (list HitList, err error) {
	after, err := q.after()
	if err != nil {
		return list, err
	}
	list.Hits = []Hit{}
	list.Freshness, err = v.query(ctx, func(t *tx) error {
		deadline := time.Now().Add(searchPatience)
		return v.search(t, scope, q, after, func(s *search, c *candidate) (bool, error) {
			if time.Now().After(deadline) && s.visited > 1 {
				list.Next = after.cursor()
				return false, nil
			}
			hit, ok, err := s.confirm(c)
			if ok && len(list.Hits) == q.limit() {
				list.Next = after.cursor()
				return false, nil
			}
			if after = c.place; ok {
				list.Hits = append(list.Hits, hit)
			}
			return true, err
		})
	})
	return list, err
}

// SearchRuns returns all the runs in which a search finds anything, once the follower has caught up.
func (v *Views) SearchRuns(ctx context.Context, scope Scope, q SearchQuery) (ids []string, err error) {
	first, _ := Page{}.after()
	found := map[string]bool{}
	err = v.queryAll(ctx, func(t *tx) error {
		return v.search(t, scope, q, first, func(s *search, c *candidate) (_ bool, err error) {
			if found[c.run] {
				return true, nil
			}
			if found[c.run] = c.inText; !c.inText {
				_, found[c.run], err = s.confirm(c)
			}
			if found[c.run] {
				ids = append(ids, c.run)
			}
			return true, err
		})
	})
	return ids, err
}

// confirm reads a candidate's entries from the ledger, for its text as it was spelled, and
// to see whether an output that its sieve let through has the text.
func (s *search) confirm(c *candidate) (hit Hit, ok bool, err error) {
	contents, erased, err := s.read(c)
	if err != nil && !c.inText || erased { // by an entry that the follower has yet to reach
		return hit, false, err
	}
	hit = c.hit()
	needle := s.text
	for _, other := range []string{s.File, s.Secret} {
		if len(needle) == 0 {
			needle = fold(other)
		}
	}
	for _, entry := range c.entries {
		for _, p := range passagesOf(contents[entry]) {
			if hit.Kind != KindEntry && (p.toolID != hit.ToolID || hit.ToolID == "" && p.step != hit.Kind) {
				continue
			}
			for i, text := range slices.Concat(p.subject, p.output) {
				inOutput := i >= len(p.subject)
				snippet, match, found := excerpt(text, needle)
				if found = found && text != "" && (!inOutput || !c.inText || len(s.text) == 0); found || hit.Snippet == "" {
					hit.Snippet, hit.Match, hit.Entry, hit.InOutput = snippet, match, entry, inOutput
				}
				if found {
					return hit, true, nil
				}
			}
		}
	}
	if len(contents) == 0 && c.inText { // the ledger cannot be read, and the views have only the folded text
		hit.Snippet, hit.Match, _ = excerpt(c.folded, needle)
	}
	return hit, c.inText, nil
}

func (s *search) read(c *candidate) (contents map[int64][]session.Content, erased bool, err error) {
	if s.view == nil && s.unreadable == nil {
		s.view, s.unreadable = s.ledger.View(s.ctx)
	}
	if s.unreadable != nil {
		return nil, false, s.unreadable
	}
	return readContents(s.ctx, s.view, c.run, c.entries)
}

func (c *candidate) hit() Hit {
	h := Hit{
		RunID: c.run, Project: c.ofRun.first(fieldProject), User: c.ofRun.first(fieldUser), Host: c.ofRun.first(fieldHost),
		RowID: c.row, Time: time.UnixMicro(c.time).UTC(), Turn: int(c.turn), Entry: session.NoEntry, Flags: []string{},
	}
	if len(c.entries) > 0 {
		h.Entry = c.entries[0]
	}
	for f, value := range c.terms.all() {
		switch value := string(value); f {
		case fieldKind:
			h.Kind = session.StepKind(value)
		case fieldAgent:
			h.AgentID = value
		case fieldTool:
			h.Tool = value
		case fieldOutcome:
			h.Outcome = session.Outcome(value)
		case fieldApprover:
			h.Approver = session.Approver(value)
		case fieldFlag:
			h.Flags = append(h.Flags, value)
		}
	}
	if h.Kind == session.StepTool {
		_, h.ToolID, _ = strings.Cut(c.row, ":")
	}
	return h
}

// A search is a query, in the form in which items are matched.
type search struct {
	*tx
	SearchQuery
	ledger     *ledger.Ledger
	view       *ledger.View // opened when first needed
	unreadable error        // why it could not be

	text, file []byte
	terms      [][]byte
	from, to   int64 // the times of the items that it can find
	visited    int
}

func newSearch(t *tx, q SearchQuery) *search {
	s := &search{tx: t, SearchQuery: q, text: fold(q.Text), file: fold(q.File), from: -1 << 63, to: 1<<63 - 1}
	s.Outputs = s.Outputs && q.Text != ""
	wanted := map[field]string{fieldTool: q.Tool, fieldOutcome: string(q.Outcome), fieldFlag: q.Flag, fieldSecret: q.Secret}
	if q.File != "" {
		wanted[fieldFiles] = yes
	}
	for f, value := range wanted {
		if value != "" {
			s.terms = append(s.terms, term(f, value))
		}
	}
	if !q.Since.IsZero() {
		s.from = q.Since.UnixMicro()
	}
	if !q.Until.IsZero() {
		s.to = q.Until.UnixMicro() - 1
	}
	return s
}

// match returns the entries in which an item may have the text, and whether it surely does.
// It is no candidate unless it surely does or there are some.
func (s *search) match(it *item) (entries []int64, inText bool) {
	if it.time < s.from || it.time > s.to || !bytes.Contains(it.text, s.file) {
		return nil, false
	}
	for _, term := range s.terms {
		if !bytes.Contains(it.terms, term) {
			return nil, false
		}
	}
	if inText = bytes.Contains(it.text, s.text) && len(it.text)+len(s.terms) > 0; inText {
		for r := (reader{rest: it.entries}); len(r.rest) > 0; {
			entries = append(entries, r.number())
		}
	}
	for r := (reader{rest: it.sieves}); len(r.rest) > 0 && !inText; {
		if entry := r.number(); sieve(r.bytes()).mayHold(s.text) {
			entries = append(entries, entry)
		}
	}
	return entries, inText
}

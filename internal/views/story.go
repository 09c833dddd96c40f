package views

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
	"github.com/otelcol-claude/otelcol-claude/internal/session"
)

// Story is one run at one version. It never changes, and shares its lists with other
// callers, who must not change them either.
type Story struct {
	Session *session.Session
	Run     Run
	Freshness

	views *Views
	snap  *snapshot
}

// Story returns the run in scope with an id, or else the only one whose id starts that way.
// It fails with ledger.ErrRunNotFound, for a run out of scope too, or a ledger.Ambiguous.
func (v *Views) Story(ctx context.Context, scope Scope, prefix string) (s *Story, err error) {
	freshness, err := v.query(ctx, func(t *tx) error {
		id, err := t.resolve(scope, prefix)
		if err == nil {
			s, err = v.open(t, scope, id)
		}
		return err
	})
	if errors.Is(err, ledger.ErrRunNotFound) && freshness.Behind && scope.all {
		return nil, v.whyNotFound(ctx, prefix)
	} else if err != nil {
		return nil, err
	}
	s.Freshness = freshness
	return s, nil
}

// Resolve returns the id of a Story.
func (v *Views) Resolve(ctx context.Context, scope Scope, prefix string) (string, error) {
	s, err := v.Story(ctx, scope, prefix)
	if err != nil {
		return "", err
	}
	return s.Run.ID, nil
}

// whyNotFound asks the ledger about a run that the views lack while they are behind.
func (v *Views) whyNotFound(ctx context.Context, prefix string) error {
	return v.inLedger(ctx, func(view *ledger.View) error {
		if _, err := view.Resolve(ctx, prefix); err != nil {
			return err
		}
		return errors.New("the views have not reached this run yet: try again shortly")
	})
}

// open folds a run's facts, whether or not it has been settled since the last.
func (v *Views) open(t *tx, scope Scope, id string) (*Story, error) {
	run := t.keyOfRun(id)
	fs := t.foldings(&v.cache)
	defer fs.release()
	if err := fs.load(wide(), run); err != nil {
		return nil, err
	}
	if f := fs.byRun[run]; f.id != id || !scope.admits(f.owner) {
		return nil, ledger.ErrRunNotFound
	}
	var context []byte
	if err := t.scan(`SELECT context FROM view_runs WHERE run = ?`, []any{run}, &context); err != nil {
		return nil, err
	}
	snap, err := fs.byRun[run].build(context, v.prices)
	if err != nil {
		return nil, err
	}
	return &Story{Session: snap.session, Run: snap.summary.run(v.prices, v.now()), views: v, snap: snap}, nil
}

// Answer returns the run with its files.
func (s *Story) Answer() RunAnswer {
	a := RunAnswer{Run: s.Run, Files: []File{}, Memory: []MemorySeen{}, Freshness: s.Freshness}
	for _, f := range s.Session.Files {
		a.Files = append(a.Files, File(f))
	}
	for _, m := range s.Session.Memory {
		a.Memory = append(a.Memory, MemorySeen{m.Path, m.Scope, m.Digest, m.Time.UTC(), rowID(kindMemory, m.Digest)})
	}
	return a
}

// Tools returns the tool calls of all threads.
func (s *Story) Tools() ToolList { return ToolList{s.Run.ID, s.snap.tools, s.Freshness} }

// Calls returns the model calls of all threads.
func (s *Story) Calls() CallList {
	list := CallList{s.Run.ID, make([]Call, len(s.Session.Calls)), s.Freshness}
	for i, c := range s.Session.Calls {
		list.Calls[i] = Call{c.ID, c.AgentID, c.Turn, c.Purpose, c.End.UTC(), c.Context(), ModelSpend{c.Model, newSpend(s.views.prices, c.Usage)}}
	}
	return list
}

// Rows returns the whole conversation.
func (s *Story) Rows() []Row { return s.snap.rows }

// Timeline returns a page of the conversation.
func (s *Story) Timeline(q TimelineQuery) Timeline {
	rows, limit := s.Rows(), Page{Limit: q.Limit}.limit()
	page := Timeline{RunID: s.Run.ID, Version: s.Run.Version, From: min(max(q.From, 0), len(rows)), Total: len(rows), Freshness: s.Freshness}
	if i := s.find(q.At); i >= 0 {
		page.From, page.At = i-i%limit, rows[i].ID
	}
	page.Rows = rows[page.From:min(page.From+limit, len(rows))]
	return page
}

// find returns the position of the row that TimelineQuery.At names, or -1.
func (s *Story) find(at string) int {
	kind, name, _ := strings.Cut(at, ":")
	if name == "" {
		return -1
	}
	is := func(r Row) bool { return r.ID == at }
	switch kind {
	case "model":
		is = func(r Row) bool { return r.CallID == name }
	case "agent":
		is = func(r Row) bool { return r.Agent != nil && r.Agent.ID == name }
	case "turn":
		i := slices.IndexFunc(s.Session.Turns, func(t session.Turn) bool { return t.PromptID == name || strconv.Itoa(t.Number) == name })
		is = func(r Row) bool { return i >= 0 && r.Depth == 0 && r.Turn == s.Session.Turns[i].Number }
	}
	return slices.IndexFunc(s.Rows(), is)
}

package views

import (
	"context"
	"errors"
	"io"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
	"github.com/otelcol-claude/otelcol-claude/internal/pricing"
	"github.com/otelcol-claude/otelcol-claude/internal/record"
	"github.com/otelcol-claude/otelcol-claude/internal/session"
)

// File name of the views of a SQLite ledger, in its home.
const Database = "views.db"

var errPending = errors.New("the views are not built yet")

// ErrRowNotFound says that a run has no row with an id.
var ErrRowNotFound = errors.New("the run has no such row")

type Settings struct {
	Ledger *ledger.Ledger
	DSN    string
	Prices *pricing.Table
	Logger *zap.Logger
}

type Views struct{}

type Story struct {
	Session *session.Session
	Run     Run
	Freshness
}

func Open(Settings) (*Views, error)                    { return &Views{}, nil }
func (*Views) Close() error                            { return nil }
func (*Views) Follow(context.Context)                  {}
func (*Views) CatchUp(context.Context) error           { return errPending }
func (*Views) Rebuild(context.Context) error           { return errPending }
func (*Views) Prices() *pricing.Table                  { return pricing.Default() }
func (*Views) Purged(context.Context, int64) error     { return errPending }
func (*Views) Check(context.Context) ([]string, error) { return nil, errPending }

func (*Views) Resolve(context.Context, Scope, string) (string, error)      { return "", errPending }
func (*Views) Runs(context.Context, Scope, RunsQuery) (RunList, error)     { return RunList{}, errPending }
func (*Views) Facets(context.Context, Scope) (Facets, error)               { return Facets{}, errPending }
func (*Views) Story(context.Context, Scope, string) (*Story, error)        { return nil, errPending }
func (*Views) Await(context.Context, Scope, string, int64) (*Story, error) { return nil, errPending }
func (*Views) Watch(context.Context, Scope, string, int64, func(Change) error) error {
	return errPending
}
func (*Views) Search(context.Context, Scope, SearchQuery) (HitList, error) {
	return HitList{}, errPending
}
func (*Views) SearchRuns(context.Context, Scope, SearchQuery) ([]string, error) {
	return nil, errPending
}
func (*Views) Usage(context.Context, Scope, UsageQuery) (Usage, error)           { return Usage{}, errPending }
func (*Views) WriteUsageCSV(context.Context, Scope, UsageQuery, io.Writer) error { return errPending }
func (*Views) Memory(context.Context, Scope, Filter) (Memory, error)             { return Memory{}, errPending }
func (*Views) Compare(context.Context, Scope, string, string) (Comparison, error) {
	return Comparison{}, errPending
}
func (*Views) ByDigest(context.Context, Scope, [32]byte) ([]int64, error) { return nil, errPending }
func (*Views) RunsOf(context.Context, string) ([]string, error)           { return nil, errPending }
func (*Views) RunsIdleSince(context.Context, time.Time) ([]string, error) { return nil, errPending }
func (*Views) Forks(context.Context, string) ([]string, error)            { return nil, errPending }
func Digests(record.Record) [][32]byte                                    { return nil }

func (*Story) Answer() RunAnswer                              { return RunAnswer{} }
func (*Story) Tools() ToolList                                { return ToolList{} }
func (*Story) Calls() CallList                                { return CallList{} }
func (*Story) Rows() []Row                                    { return nil }
func (*Story) Timeline(TimelineQuery) Timeline                { return Timeline{} }
func (*Story) Flags(string) []string                          { return nil }
func (*Story) Detail(context.Context, string) (Detail, error) { return Detail{}, errPending }

package views

import (
	"bytes"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

//go:embed migrations
var migrations embed.FS

// errMalformed says that the tables are gone, or hold something that the follower never wrote.
var errMalformed = errors.New(`the views are missing or malformed ("otelcol-claude rebuild" makes them afresh)`)

func malformed(cause error) error { return fmt.Errorf("%w: %w", errMalformed, cause) }

// database holds the tables. It connects when first used, and only writing creates them.
type database struct {
	dialect
	reader, writer *sql.DB
	migrated       atomic.Bool
}

// dialect is what a database does its own way. Queries are written with ? for each argument.
type dialect interface {
	migrate(ctx context.Context, db *sql.DB) error
	// begin opens a snapshot, or else a transaction that excludes every other writer in any process.
	begin(ctx context.Context, db *sql.DB, write bool) (*sql.Tx, error)
	bind(query string, args []any) (string, []any)
	// among is the condition that a column is one of the argument, a []int64.
	among(column string) string
	// contains is the condition that a column has the bytes of the argument.
	contains(column string) string
	put(t *tx, into *table, rows []row) error
	// scrub removes deleted bytes from the database's files, where that is in a client's power.
	scrub(ctx context.Context, db *sql.DB) error
	// ruined reports whether an error says that the tables are gone or unreadable for good.
	ruined(err error) bool
	// discard removes whatever the tables have, their state too.
	discard(ctx context.Context, db *sql.DB) error
}

// judge marks an error of the views' database if it shows them to be past use. The ledger's
// database gives the same errors, and they must never be taken for these.
func judge(d dialect, err error) error {
	if d.ruined(err) && !errors.Is(err, errMalformed) {
		return malformed(err)
	}
	return err
}

// tx is a transaction, with the state that it saw first.
type tx struct {
	dialect
	state
	ctx context.Context
	sql *sql.Tx
}

// read calls use with a snapshot.
func (d *database) read(ctx context.Context, use func(*tx) error) error {
	return d.transact(ctx, d.reader, false, use)
}

// write calls use with the only writing transaction, and commits it unless use fails.
func (d *database) write(ctx context.Context, use func(*tx) error) error {
	if err := d.prepare(ctx); err != nil {
		return err
	}
	return d.transact(ctx, d.writer, true, use)
}

func (d *database) close() error { return errors.Join(d.reader.Close(), d.writer.Close()) }

func (d *database) prepare(ctx context.Context) error {
	if !d.migrated.Load() {
		if err := d.migrate(ctx, d.writer); err != nil {
			return fmt.Errorf("prepare the views: %w", judge(d, err))
		}
		d.migrated.Store(true)
	}
	return nil
}

func (d *database) transact(ctx context.Context, db *sql.DB, write bool, use func(*tx) error) (err error) {
	t := &tx{dialect: d.dialect, ctx: ctx}
	if t.sql, err = d.begin(ctx, db, write); err != nil {
		return fmt.Errorf("open the views: %w", judge(d, err))
	}
	defer t.sql.Rollback() //nolint:errcheck // after a commit it has nothing to do
	if err := t.readState(); err != nil {
		return fmt.Errorf("read the state of the views: %w", err)
	}
	if err := use(t); err != nil {
		return err
	}
	return t.sql.Commit()
}

// mend discards the tables if an error says that they are past use, and reports whether it did.
func (d *database) mend(ctx context.Context, cause error) (bool, error) {
	if !errors.Is(cause, errMalformed) {
		return false, cause
	}
	defer d.migrated.Store(false)
	if err := d.discard(ctx, d.writer); err != nil {
		return false, errors.Join(cause, err)
	}
	return true, nil
}

func (t *tx) exec(query string, args ...any) error {
	query, args = t.bind(query, args)
	_, err := t.sql.ExecContext(t.ctx, query, args...)
	return judge(t, err)
}

// each scans every row of a query into columns, and calls visit, which must not use t.
func (t *tx) each(query string, args, columns []any, visit func() error) error {
	query, args = t.bind(query, args)
	rows, err := t.sql.QueryContext(t.ctx, query, args...)
	if err != nil {
		return judge(t, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return judge(t, rows.Err())
}

// scan reads the row of a query that has at most one, and leaves columns alone if it has none.
func (t *tx) scan(query string, args []any, columns ...any) error {
	return t.each(query, args, columns, func() error { return nil })
}

// column returns the one column of a query.
func column[T any](t *tx, query string, args ...any) (values []T, err error) {
	var value T
	err = t.each(query, args, []any{&value}, func() error {
		values = append(values, value)
		return nil
	})
	return values, err
}

// conditions is a WHERE clause with its arguments.
type conditions struct {
	parts []string
	args  []any
}

func (c *conditions) add(condition string, args ...any) {
	c.parts, c.args = append(c.parts, condition), append(c.args, args...)
}

func (c *conditions) String() string {
	return " WHERE " + strings.Join(append([]string{"TRUE"}, c.parts...), " AND ")
}

// A row's values are each an int64 or a []byte that is not nil. All that a sender wrote is
// bytes, since Postgres refuses NUL and invalid UTF-8 in text.
type row []any

func (r row) equal(other row) bool {
	return slices.EqualFunc(r, other, func(a, b any) bool {
		if blob, ok := a.([]byte); ok {
			other, _ := b.([]byte)
			return bytes.Equal(blob, other)
		}
		return a == b
	})
}

type table struct {
	name     string
	columns  []string
	keys     int      // how many columns, from the first, are the key; one or two
	replaces []string // what a row replaces of one with its key; all other columns if nil
}

var (
	stateTable   = &table{name: "view_state", keys: 1, columns: strings.Fields("id format rules salt epoch origin head_size head_root filed unscrubbed")}
	factsTable   = &table{name: "view_facts", keys: 1, columns: strings.Fields("last run facts")}
	staleTable   = &table{name: "view_stale", keys: 1, columns: strings.Fields("run since entries"), replaces: []string{"entries"}}
	runsTable    = &table{name: "view_runs", keys: 1, columns: strings.Fields("run id owner entries started last received active_until machine first_hook terms spend memory context summary")}
	blocksTable  = &table{name: "view_blocks", keys: 2, columns: strings.Fields("run n oldest newest items sieves")}
	digestsTable = &table{name: "view_digests", keys: 2, columns: strings.Fields("run digest idx")}
	messageTable = &table{name: "view_messages", keys: 2, columns: strings.Fields("run message seniority")}
	linksTable   = &table{name: "view_links", keys: 2, columns: strings.Fields("run other fork")}

	// tablesOfRuns are all but the state.
	tablesOfRuns = []*table{factsTable, staleTable, runsTable, blocksTable, digestsTable, messageTable, linksTable}
)

// upsert returns the statement that puts the rows which source gives.
func (tb *table) upsert(source string) string {
	replaces := tb.replaces
	if replaces == nil {
		replaces = tb.columns[tb.keys:]
	}
	var set []string
	for _, name := range replaces {
		set = append(set, name+" = excluded."+name)
	}
	return fmt.Sprintf(`INSERT INTO %s (%s) %s ON CONFLICT (%s) DO UPDATE SET %s`,
		tb.name, strings.Join(tb.columns, ", "), source, strings.Join(tb.columns[:tb.keys], ", "), strings.Join(set, ", "))
}

// insert adds rows, or replaces those with their keys.
func (t *tx) insert(into *table, rows ...row) error {
	if len(rows) == 0 {
		return nil
	}
	if err := t.put(t, into, rows); err != nil {
		return fmt.Errorf("write %s: %w", into.name, judge(t, err))
	}
	return nil
}

// align makes wanted the only rows that some runs have in a table whose first column is
// the run. It writes only what differs, and returns the runs for which anything did.
func (t *tx) align(tb *table, runs []int64, wanted []row) (changed map[int64]bool, err error) {
	keyOf := func(r row) [2]any { return [2]any{r[0], r[tb.keys-1]} }
	missing := make(map[[2]any]row, len(wanted))
	for _, r := range wanted {
		missing[keyOf(r)] = r
	}
	stored, columns := make(row, len(tb.columns)), make([]any, len(tb.columns))
	for i := range stored {
		columns[i] = &stored[i]
	}
	var unwanted [][2]any
	query := `SELECT ` + strings.Join(tb.columns, ", ") + ` FROM ` + tb.name + ` WHERE ` + t.among("run")
	err = t.each(query, []any{runs}, columns, func() error {
		if r, ok := missing[keyOf(stored)]; !ok {
			unwanted = append(unwanted, keyOf(stored))
		} else if r.equal(stored) {
			delete(missing, keyOf(stored))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", tb.name, err)
	}

	changed = map[int64]bool{}
	gone := map[int64][]int64{}
	for _, key := range unwanted {
		run := key[0].(int64)
		gone[run], changed[run] = append(gone[run], key[1].(int64)), true
	}
	for run, keys := range gone {
		if err := t.exec(`DELETE FROM `+tb.name+` WHERE run = ? AND `+t.among(tb.columns[tb.keys-1]), run, keys); err != nil {
			return nil, fmt.Errorf("delete from %s: %w", tb.name, err)
		}
	}
	wanted = slices.DeleteFunc(wanted, func(r row) bool { return missing[keyOf(r)] == nil })
	for _, r := range wanted {
		changed[r[0].(int64)] = true
	}
	return changed, t.insert(tb, wanted...)
}

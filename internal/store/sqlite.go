package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	_ "modernc.org/sqlite" // the driver

	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
)

const (
	readOnly       = "mode=ro&_pragma=busy_timeout(5000)"
	writerPatience = "2000" // milliseconds
)

type sqlite struct {
	path string
	file atomic.Pointer[os.FileInfo] // the one that the writer has open
}

// SQLiteURI returns the driver's name for a file, whatever characters its path has.
func SQLiteURI(path, query string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/") // a Windows drive needs the slash too
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

func openSQLite(path string) (*Store, error) {
	reader, err := sql.Open("sqlite", SQLiteURI(path, readOnly))
	if err != nil {
		return nil, err
	}
	// A connection caches pages and keeps a replaced file open. A new one reads what is there.
	reader.SetMaxIdleConns(0)
	// FULL syncs the log in every commit; fullfsync makes macOS mean it. secure_delete
	// zeroes what erasure frees.
	writer, err := sql.Open("sqlite", SQLiteURI(path, "mode=rw&_txlock=immediate&_pragma=busy_timeout("+writerPatience+")"+
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(ON)&_pragma=secure_delete(ON)"+
		"&_pragma=journal_size_limit(67108864)"))
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	return &Store{dialect: &sqlite{path: path}, reader: reader, writer: writer}, nil
}

// CreateSQLite makes an empty database file, for its owner alone, unless there is one.
// SQLite would make it readable by all, and gives its log the same mode.
func CreateSQLite(path string) error {
	// Closing any descriptor of an existing file would drop this process's locks on it.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if os.IsExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

func (s *sqlite) migrate(ctx context.Context, db *sql.DB) error {
	if err := CreateSQLite(s.path); err != nil {
		return err
	}
	file, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	s.file.Store(&file)
	return Migrate(ctx, db, false, "ledger", migrations, "migrations/sqlite")
}

func (s *sqlite) beginWrite(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	// A commit to a file that has lost its name would be acknowledged, and gone at exit.
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, *s.file.Load()) {
		return nil, fmt.Errorf("%s was removed or replaced while in use: restart the collector", s.path)
	}
	return db.BeginTx(ctx, nil)
}

func (*sqlite) write(ctx context.Context, tx *sql.Tx, c *ledger.Change) error {
	for _, table := range []struct {
		insert string
		rows   int
		args   func(i int) []any
	}{
		{`INSERT INTO entries (idx, leaf) VALUES (?, ?)`, len(c.Rows),
			func(i int) []any { return []any{c.Rows[i].Index, c.Rows[i].Leaf} }},
		{`INSERT INTO contents (idx, salt, payload) VALUES (?, ?, ?)`, len(c.Rows),
			func(i int) []any { return []any{c.Rows[i].Index, c.Rows[i].Salt, c.Rows[i].Payload} }},
		{`INSERT OR REPLACE INTO leaf_hashes (idx, hashes) VALUES (?, ?)`, min(len(c.Rows), 1),
			func(int) []any { return []any{c.Rows[0].Index, c.LeafHashes} }},
		{`INSERT OR IGNORE INTO entry_hints (run, dup, idx) VALUES (?, ?, ?)`, len(c.Hints),
			func(i int) []any { return []any{int64(c.Hints[i].Run), int64(c.Hints[i].Key), c.Hints[i].Index} }},
		{`INSERT OR IGNORE INTO run_names (id, run) VALUES (?, ?)`, len(c.Names),
			func(i int) []any { return []any{[]byte(c.Names[i].ID), int64(c.Names[i].Run)} }},
	} {
		if table.rows == 0 {
			continue
		}
		stmt, err := tx.PrepareContext(ctx, table.insert) // closed with the transaction
		if err != nil {
			return err
		}
		// The driver would start a goroutine for each row to watch a context that can end.
		// The transaction ends with ctx anyway.
		ctx := context.WithoutCancel(ctx)
		for i := range table.rows {
			if _, err := stmt.ExecContext(ctx, table.args(i)...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (*sqlite) matches(ctx context.Context, tx *sql.Tx, wanted []ledger.Hint) ([]ledger.Hint, error) {
	pairs := make([][2]ledger.Tag, len(wanted))
	for i, h := range wanted {
		pairs[i] = [2]ledger.Tag{h.Run, h.Key}
	}
	return hints(ctx, tx, `
		SELECT run, dup, idx FROM json_each($1) AS w
		CROSS JOIN entry_hints ON run = w.value ->> 0 AND dup = w.value ->> 1`, jsonText(pairs))
}

func (*sqlite) among(column string, values []int64) (string, any) {
	return column + ` IN (SELECT value FROM json_each($1))`, jsonText(values)
}

func jsonText[T int64 | [2]ledger.Tag](numbers []T) string {
	b, _ := json.Marshal(numbers) // numbers always marshal
	return string(b)
}

func (*sqlite) lacksTable(err error) bool {
	return err != nil && strings.Contains(err.Error(), "no such table") // SQLite has no code for it
}

func (*sqlite) peers(context.Context, *sql.DB) (int, error) { return 0, nil }

// CopySQLite writes a consistent copy of a database, which may be in use, to a new file.
func CopySQLite(ctx context.Context, from, to string) error {
	db, err := sql.Open("sqlite", SQLiteURI(from, readOnly))
	if err != nil {
		return err
	}
	defer db.Close()
	if err = CreateSQLite(to); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO $1`, SQLiteURI(to, ""))
	return err
}

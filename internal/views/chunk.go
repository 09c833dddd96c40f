package views

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/s2"
	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/encoding/protowire"
)

// encode returns the stored form of a value, the same each time.
func encode(value any) []byte {
	var b bytes.Buffer
	e := msgpack.GetEncoder()
	defer msgpack.PutEncoder(e)
	e.Reset(&b)
	e.UseArrayEncodedStructs(true)
	e.UseCompactInts(true)
	_ = e.Encode(value) // the stored types are all plain data, and a buffer takes every write
	return b.Bytes()
}

func decode(b []byte, into any) error {
	if err := msgpack.Unmarshal(b, into); err != nil {
		return malformed(err)
	}
	return nil
}

const (
	// A chunk is closed once its facts have fullChunk bytes.
	fullChunk = 256 << 10
	// One that is stored in fewer than smallChunk bytes would gain from being joined to the next.
	smallChunk = 8 << 10
	// maxChunk exceeds anything that one request can give.
	maxChunk = 1 << 30
)

// chunks packs one run's encoded facts, in order, into rows. Neighbouring facts repeat much.
type chunks struct {
	run     int64
	full    []row
	pending []byte
	last    int64
}

func (c *chunks) add(index int64, encoded []byte) {
	if c.pending, c.last = protowire.AppendBytes(c.pending, encoded), index; len(c.pending) >= fullChunk {
		c.rows()
	}
}

// rows closes the last chunk and returns all of them.
func (c *chunks) rows() []row {
	if len(c.pending) > 0 {
		c.full, c.pending = append(c.full, row{c.last, c.run, s2.Encode(nil, c.pending)}), nil
	}
	return c.full
}

// unpack visits a chunk's facts. encoded is the fact as it was stored.
func unpack(chunk []byte, visit func(f *fact, encoded []byte)) error {
	if size, err := s2.DecodedLen(chunk); err != nil || size > maxChunk {
		return fmt.Errorf("%w: a chunk of facts has no possible length", errMalformed)
	}
	b, err := s2.Decode(nil, chunk)
	if err != nil {
		return malformed(err)
	}
	for r := (reader{rest: b}); len(r.rest) > 0; {
		var f fact
		encoded := r.bytes()
		if err := decode(encoded, &f); err != nil {
			return err
		}
		visit(&f, encoded)
	}
	return nil
}

// eachChunk visits the chunks that a condition selects, in order within each run.
func (t *tx) eachChunk(condition string, args []any, visit func(run int64, chunk []byte) error) error {
	var run, last int64
	var chunk []byte
	return t.each(`SELECT run, last, facts FROM view_facts WHERE `+condition+` ORDER BY run, last`, args, []any{&run, &last, &chunk}, func() error {
		if last >= t.filed {
			return fmt.Errorf("%w: entry %d has not been filed, yet has a fact", errMalformed, last)
		}
		return visit(run, chunk)
	})
}

// repack rewrites a run's chunks from an index on, with only the facts to keep.
func (t *tx) repack(run, from int64, keep func(*fact) bool) error {
	kept := chunks{run: run}
	err := t.eachChunk(`run = ? AND last >= ?`, []any{run, from}, func(_ int64, chunk []byte) error {
		return unpack(chunk, func(f *fact, encoded []byte) {
			if keep(f) {
				kept.add(f.Index, encoded)
			}
		})
	})
	if err != nil {
		return err
	}
	return t.replaceChunks(&kept, from)
}

func (t *tx) replaceChunks(with *chunks, from int64) error {
	if err := t.exec(`DELETE FROM view_facts WHERE run = ? AND last >= ?`, with.run, from); err != nil {
		return fmt.Errorf("delete facts: %w", err)
	}
	return t.insert(factsTable, with.rows()...)
}

// reader takes numbers and strings of bytes off a buffer. At a fault it becomes empty and bad.
type reader struct {
	rest []byte
	bad  bool
}

func (r *reader) number() int64 {
	value, n := protowire.ConsumeVarint(r.rest)
	r.skip(n)
	return int64(value)
}

func (r *reader) bytes() []byte {
	value, n := protowire.ConsumeBytes(r.rest)
	r.skip(n)
	return value
}

func (r *reader) skip(n int) {
	if n < 0 {
		n, r.bad = len(r.rest), true
	}
	r.rest = r.rest[n:]
}

package views

import (
	"bytes"
	"container/heap"
	"database/sql"
	"time"
)

// A candidate is an item that passes a search's filters, and has its text or may have it in an output.
type candidate struct {
	place
	ofRun   terms
	turn    int64
	terms   terms
	entries []int64
	inText  bool
	folded  string // the text around the match
}

// candidates is a heap, the latest first.
type candidates []*candidate

func (h candidates) Len() int           { return len(h) }
func (h candidates) Less(i, j int) bool { return h[i].compare(h[j].place) > 0 }
func (h candidates) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *candidates) Push(c any)        { *h = append(*h, c.(*candidate)) }
func (h *candidates) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// The first read of blocks is short, since a common text fills a page from few. Each next is longer.
const (
	firstBlocks = 64
	mostBlocks  = 2048
)

// search visits, in order, the candidates that follow a place, until visit returns false.
// It reads blocks by their newest item: a candidate's turn has come once no unread block can have a later one.
func (v *Views) search(t *tx, scope Scope, q SearchQuery, after place, visit func(*search, *candidate) (bool, error)) error {
	s := newSearch(t, q)
	s.ledger, s.to = v.ledger, min(s.to, after.time)
	defer func() {
		if s.view != nil {
			s.view.Close()
		}
	}()
	query, args, err := s.blocksQuery(scope)
	if err != nil {
		return err
	}
	var waiting candidates
	newest, run, n := int64(1<<63-1), int64(0), int64(0)
	for limit, more := firstBlocks, true; more; limit = min(4*limit, mostBlocks) {
		var id string
		var ofRun []byte
		var items, sieves sql.RawBytes
		read := 0
		err := t.each(query, append(args, newest, run, n, limit), []any{&newest, &run, &n, &id, &ofRun, &items, &sieves}, func() error {
			read++
			return eachItem(items, sieves, func(it *item) {
				if entries, inText := s.match(it); inText || entries != nil {
					c := &candidate{place{it.time, id, string(it.id)}, ofRun, it.turn, bytes.Clone(it.terms), entries, inText, around(it.text, s.text)}
					if c.compare(after) < 0 {
						heap.Push(&waiting, c)
					}
				}
			})
		})
		for more = read == limit; err == nil && len(waiting) > 0 && (!more || waiting[0].time > newest); {
			var goOn bool
			s.visited++
			if goOn, err = visit(s, heap.Pop(&waiting).(*candidate)); !goOn {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// around returns enough of an item's text for an excerpt.
func around(text, needle []byte) string {
	at := max(0, bytes.Index(text, needle))
	start := max(at-snippetLength, bytes.LastIndex(text[:at], []byte(separator))+1)
	text, _, _ = bytes.Cut(text[start:min(len(text), at+len(needle)+2*snippetLength)], []byte(separator))
	return string(text)
}

// longestNeedle is how much of a text the database looks for. It takes time in proportion, at worst.
const longestNeedle = 64

// blocksQuery returns the query for the blocks that may have a candidate. Its last
// arguments are left for the place of the last block read, and the number to read.
func (s *search) blocksQuery(scope Scope) (string, []any, error) {
	filter := s.Filter
	filter.Since, filter.Until = time.Time{}, time.Time{}
	c := s.selected(scope, filter)
	if s.Run != "" {
		id, err := s.resolve(scope, s.Run)
		if err != nil {
			return "", nil, err
		}
		c.add(`b.run = ?`, s.keyOfRun(id))
	}
	c.add(`b.newest >= ? AND b.oldest <= ?`, s.from, s.to)
	// The run's terms rule most blocks out without reading them.
	s.having(c, fieldTool, s.Tool)
	s.having(c, fieldFlag, s.Flag)
	needles, sieves := append([][]byte{s.text, s.file}, s.terms...), `NULL`
	if s.Outputs {
		needles, sieves = needles[1:], `b.sieves`
	}
	for _, needle := range needles {
		if len(needle) > 0 {
			c.add(s.contains("b.items"), needle[:min(len(needle), longestNeedle)])
		}
	}
	return `SELECT b.newest, b.run, b.n, r.id, r.terms, b.items, ` + sieves + ` FROM view_blocks b CROSS JOIN view_runs r` + c.String() +
		` AND r.run = b.run AND (b.newest, b.run, b.n) < (?, ?, ?) ORDER BY b.newest DESC, b.run DESC, b.n DESC LIMIT ?`, c.args, nil
}

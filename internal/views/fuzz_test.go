package views

import (
	"bytes"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABadParameterIsNamed(t *testing.T) {
	for _, query := range []string{
		"limit=0", "limit=-1", "limit=ten", "since=whenever", "until=2026-13-45", "tz=Mars/Olympus", "tz=../../etc/passwd",
		"outcome=fine", "outputs=perhaps", "headless=2", "secret=AKIAIOSFODNN7",
	} {
		values, _ := url.ParseQuery(query)
		_, err := ParseSearchQuery(values, time.Now())
		var bad BadQuery
		require.ErrorAs(t, err, &bad, query)
		assert.True(t, values.Has(bad.Parameter), query)
		assert.NotContains(t, bad.Error(), "AKIA")
	}
}

func FuzzParseQuery(f *testing.F) {
	f.Add("q=a&since=tuesday&tz=+01:00&limit=5&cursor=AAAA&secret=[REDACTED:key:0a1b2c3d]&outputs=on&status=active&from=3")
	f.Fuzz(func(t *testing.T, query string) {
		values, _ := url.ParseQuery(query)
		_, _ = ParseRunsQuery(values, time.Now())
		if q, err := ParseTimelineQuery(values); err == nil {
			require.GreaterOrEqual(t, q.From, 0)
		}
		q, err := ParseSearchQuery(values, time.Now())
		if err != nil {
			require.ErrorAs(t, err, new(BadQuery))
			return
		}
		require.True(t, 0 < q.limit() && q.limit() <= MaxLimit)
		if after, err := q.after(); err == nil {
			again, err := Page{Cursor: after.cursor()}.after()
			require.NoError(t, err)
			require.Equal(t, after, again)
		}
	})
}

// Whatever part of a text is asked for, the sieve lets it through and the excerpt shows it.
func FuzzText(f *testing.F) {
	f.Add("Straße İß ΟΔΟΣ \xff end", uint16(3), uint16(9))
	f.Add(strings.Repeat("語", 200), uint16(300), uint16(6))
	f.Fuzz(func(t *testing.T, text string, from, length uint16) {
		runes := []rune(text)
		runes = runes[min(int(from), len(runes)):]
		needle := fold(string(runes[:min(int(length), len(runes))]))
		require.True(t, newSieve(fold(text)).mayHold(needle))
		snippet, match, found := excerpt(text, needle)
		require.True(t, found)
		require.True(t, utf8.ValidString(snippet))
		if utf8.ValidString(text) {
			require.True(t, bytes.Contains(fold(snippet[match[0]:match[1]]), needle))
		}
		if text != "" {
			require.Equal(t, fold(valid(text)), fold(terms{}.with(fieldUser, valid(text)).with(fieldHost, "h").first(fieldUser)))
		}
	})
}

func TestASieveRulesOutMostTexts(t *testing.T) {
	passed := 0
	for i := range 1000 {
		if newSieve(fold(strings.Repeat(time.Unix(int64(i)*98765, 0).UTC().String(), 1+i%3))).mayHold([]byte("xylophone")) {
			passed++
		}
	}
	assert.Less(t, passed, 50)
}

// Whoever can write the database can put anything in a row.
func FuzzStoredRows(f *testing.F) {
	c := chunks{}
	c.add(0, encode(fact{Run: "run", Notes: []note{{ToolID: "call", Text: []byte("ls")}}}))
	block := blocks(1, []item{{id: []byte("tool:call"), text: []byte("ls"), entries: []byte{1}, sieves: []byte{1, 1, 255}}})[0]
	f.Add(c.rows()[0][2].([]byte), []byte{})
	f.Add(block[4].([]byte), block[5].([]byte))
	f.Fuzz(func(t *testing.T, stored, sieves []byte) {
		s := newSearch(nil, SearchQuery{Text: "text", Outputs: true})
		if err := eachItem(stored, sieves, func(it *item) { s.match(it) }); err != nil {
			require.ErrorIs(t, err, errMalformed)
		}
		if err := new(pipeline).start(new(folding).take(stored, 1<<62)); err != nil {
			require.ErrorIs(t, err, errMalformed)
		}
	})
}

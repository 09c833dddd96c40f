package views

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Neither byte occurs in UTF-8, so no folded text or query has them.
const (
	separator = "\xff"
	termEnd   = "\xfe"
)

// fold returns s in one letter case, as valid UTF-8.
func fold(s string) []byte { return appendFolded(make([]byte, 0, len(s)), s) }

func appendFolded(b []byte, s string) []byte {
	for _, r := range s {
		switch {
		case 'A' <= r && r <= 'Z':
			b = append(b, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			b = append(b, byte(r))
		case r == 'ß' || r == 'ẞ':
			b = append(b, "ss"...)
		default: // by way of upper case, which ς and σ share
			b = utf8.AppendRune(b, unicode.ToLower(unicode.ToUpper(r)))
		}
	}
	return b
}

// snippetLength is about how many bytes a snippet has beside its match.
const snippetLength = 200

// excerpt returns the part of a text around a folded needle, and where the needle is in that.
// Without one it returns the beginning.
func excerpt(text string, needle []byte) (snippet string, match [2]int, found bool) {
	at := bytes.Index(fold(text), needle)
	from, to := 0, 0
	if found = at >= 0; found && len(needle) > 0 {
		// Folding changes lengths, so the place is found by folding again.
		var folded []byte
		for rest := text; len(folded) < at+len(needle); {
			if len(folded) <= at {
				from = to
			}
			_, size := utf8.DecodeRuneInString(rest)
			folded, rest, to = appendFolded(folded, rest[:size]), rest[size:], to+size
		}
	}
	start := max(0, from-snippetLength/3)
	end := min(len(text), to+snippetLength-(from-start))
	for start < from && !utf8.RuneStart(text[start]) {
		start++
	}
	for end > to && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	before, within, after := valid(text[start:from]), valid(text[from:to]), valid(text[to:end])
	if start > 0 {
		before = "…" + before
	}
	if end < len(text) {
		after += "…"
	}
	return before + within + after, [2]int{len(before), len(before) + len(within)}, found
}

func valid(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

// A sieve stands for a long text at a fifth of its size: it is a Bloom filter, with one
// hash, of every four adjacent bytes. It rules out most of the texts that lack a needle.
type sieve []byte

const gram = 4

func newSieve(folded []byte) sieve {
	s := make(sieve, len(folded)*3/16+4)
	for i := 0; i+gram <= len(folded); i++ {
		bit := s.bit(folded[i:])
		s[bit/8] |= 1 << (bit % 8)
	}
	return s
}

func (s sieve) bit(text []byte) uint64 {
	hash := uint64(binary.LittleEndian.Uint32(text)) * 0x9e3779b97f4a7c15 >> 32 // Fibonacci hashing
	return hash * uint64(len(s)*8) >> 32
}

// mayHold reports false only if the text lacks the needle.
func (s sieve) mayHold(needle []byte) bool {
	for i := 0; i+gram <= len(needle) && len(s) > 0; i++ {
		if bit := s.bit(needle[i:]); s[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
	}
	return len(s) > 0
}

// terms are what filters match, in a form that a search for bytes can. Each is separator,
// its field, its folded value, termEnd, and the value as it was spelled if that differs.
type terms []byte

type field byte

const (
	fieldProject  field = 'p'
	fieldUser     field = 'u'
	fieldHost     field = 'h'
	fieldLabel    field = 'l'
	fieldSender   field = 'e'
	fieldModel    field = 'm'
	fieldHeadless field = 'H'
	fieldFinal    field = 'F' // a run's status once it is not active
	fieldKind     field = 'k'
	fieldAgent    field = 'g'
	fieldTool     field = 't'
	fieldOutcome  field = 'o'
	fieldApprover field = 'a'
	fieldFlag     field = 'f'
	fieldSecret   field = 's'
	fieldFiles    field = 'P' // the row's text has paths
)

// yes is the value of a field that only is there or not.
const yes = "y"

// term returns the bytes that terms contain if they have a value in a field.
func term(f field, value string) []byte { return appendTerm(nil, f, value) }

func appendTerm(b []byte, f field, value string) []byte {
	return append(appendFolded(append(append(b, separator...), byte(f)), value), termEnd...)
}

// with adds the values that are not empty.
func (t terms) with(f field, values ...string) terms {
	for _, value := range values {
		if value != "" {
			start := len(t)
			if t = appendTerm(t, f, value); string(t[start+2:len(t)-1]) != value {
				t = append(t, valid(value)...)
			}
		}
	}
	return t
}

// all yields each field and value, as it was spelled.
func (t terms) all() iter.Seq2[field, []byte] {
	return func(yield func(field, []byte) bool) {
		for one := range bytes.SplitSeq(t, []byte(separator)) {
			folded, spelled, _ := bytes.Cut(one, []byte(termEnd))
			if len(folded) == 0 {
				continue
			}
			if len(spelled) == 0 {
				spelled = folded[1:]
			}
			if !yield(field(folded[0]), spelled) {
				return
			}
		}
	}
}

// first returns a field's first value, or "".
func (t terms) first(f field) string {
	for other, value := range t.all() {
		if other == f {
			return string(value)
		}
	}
	return ""
}

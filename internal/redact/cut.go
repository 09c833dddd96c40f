package redact

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/otelcol-claude/otelcol-claude/internal/redact/internal/detect"
)

// limit says how much of a text is kept, markers included. One of its fields is set.
type limit struct {
	bytes int // of head and tail together
	runes int // of the head alone
}

// stretch is the bytes of a text from start up to end.
type stretch struct{ start, end int }

const (
	// cutRoom is the length of the longest cut marker.
	cutRoom = len("[CUT:999999999999999 bytes]")
	// margin is how far into a cut the scan reads, to know a secret that crosses its edge.
	// The largest private keys in use take 13 KB.
	margin = 16 << 10
	// maxPeriod is the longest text whose repetition counts as padding.
	maxPeriod = 256
)

// cuts returns, in order, what has to go for s to fit: padding first, so that it cannot
// push a command out, and then the middle or the end of what is left.
func (l limit) cuts(s string) []stretch {
	room := l.bytes
	if l.runes > 0 {
		room = l.runes
	}
	if len(s) <= room || l.runes > 0 && prefixOfRunes(s, l.runes) == len(s) {
		return nil
	}
	padding := paddingOf(s, min(maxPeriod, room/10))
	left := len(s)
	for _, cut := range padding {
		left -= cut.end - cut.start - cutRoom
	}
	if left <= room {
		return padding
	}
	head, tail := (room-cutRoom)/2, (room-cutRoom)/2
	if l.runes > 0 {
		head, tail = prefixOfRunes(s, room-cutRoom), 0
	}
	// Move the two edges inwards, past the padding that lies before them.
	middle, first, last := stretch{head, len(s) - tail}, 0, len(padding)
	for ; first < last && padding[first].start+cutRoom <= middle.start; first++ {
		middle.start += padding[first].end - padding[first].start - cutRoom
	}
	for ; first < last && padding[last-1].end-cutRoom >= middle.end; last-- {
		middle.end -= padding[last-1].end - padding[last-1].start - cutRoom
	}
	if middle.start >= middle.end {
		return padding
	}
	return slices.Concat(padding[:first], []stretch{widen(s, middle)}, padding[last:])
}

// prefixOfRunes returns the length in bytes of the first n characters of s.
func prefixOfRunes(s string, n int) int {
	for i := range s {
		if n--; n < 0 {
			return i
		}
	}
	return len(s)
}

// paddingOf finds the long stretches that repeat a text of up to period bytes. It leaves
// a period's length at each end of one, to show what was repeated.
func paddingOf(s string, period int) (cuts []stretch) {
	for i, done := 0, 0; i+2*period <= len(s); i += period {
		step := 1 + strings.Index(s[i+1:i+2*period], s[i:i+period])
		if step == 0 {
			continue
		}
		start, end := i, i+step+period
		for start > done && s[start-1] == s[start-1+step] {
			start--
		}
		for end < len(s) && s[end] == s[end-step] {
			end++
		}
		if end-start >= 4*period+2*cutRoom {
			cuts = append(cuts, widen(s, stretch{start + period, end - period}))
			i, done = end-period, end
		}
	}
	return cuts
}

// widen moves a cut's edges outwards until neither is inside a character or a marker.
func widen(s string, cut stretch) stretch {
	return stretch{unitAt(s, cut.start).start, unitAt(s, cut.end-1).end}
}

// unitAt returns the marker, or else the character, to which byte i belongs.
func unitAt(s string, i int) stretch {
	from := max(0, i-detect.MaxMarker)
	if open := strings.LastIndexByte(s[from:i+1], '['); open >= 0 {
		if end := from + open + detect.MarkerLen(s[from+open:]); end > i {
			return stretch{from + open, end}
		}
	}
	start := i
	for start > max(0, i-utf8.UTFMax) && !utf8.RuneStart(s[start]) {
		start--
	}
	_, size := utf8.DecodeRuneInString(s[start:])
	return stretch{start, max(start+size, i+1)}
}

// windows returns what must be scanned of a text: all but the depths of its cuts.
func windows(length int, cuts []stretch) []stretch {
	all := []stretch{{0, length}}
	for _, cut := range cuts {
		if cut.end-cut.start > 2*margin {
			all[len(all)-1].end = cut.start + margin
			all = append(all, stretch{cut.end - margin, length})
		}
	}
	return all
}

// cutMarker stands for removed text. It counts what earlier cuts in that text stood for.
func cutMarker(removed string) string {
	size := int64(len(removed))
	for rest, found := removed, true; found; {
		if _, rest, found = strings.Cut(rest, detect.CutOpening); found {
			marker := detect.CutOpening + rest[:min(len(rest), cutRoom)]
			if n := detect.MarkerLen(marker); n > 0 {
				digits, _, _ := strings.Cut(rest, " ")
				earlier, _ := strconv.ParseInt(digits, 10, 64) // MarkerLen has checked them
				size = min(size+earlier-int64(n), 1e15-1)
			}
		}
	}
	return detect.CutOpening + strconv.FormatInt(size, 10) + " bytes]"
}

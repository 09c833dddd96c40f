package detect

import (
	"encoding/base64"
	"strings"
)

// armor finds the body of a private key from either of its marker lines, since head, tail
// and grep show one without the other.
func (sc *scanner) armor(start, end int) {
	if start < sc.resume.pem {
		return
	}
	before := sc.lineBefore(start)
	n := strings.LastIndex(before, "END ")
	if n < 0 || strings.Contains(before[n:], "BEGIN") {
		sc.keyBody(end)
		return
	}
	// Go back over the lines of the body, to read them from the first.
	from := start - len(before)
	for from > sc.resume.pem {
		line := from - 1 - len(sc.lineBefore(from-1))
		if line < sc.resume.pem || !sc.holdsKeyLine(line, from-1, from == start-len(before)) {
			break
		}
		from = line
	}
	sc.keyBody(max(from, sc.resume.pem))
	sc.resume.pem = end
}

func (sc *scanner) holdsKeyLine(start, end int, last bool) bool {
	end = sc.back(end, space|quote)
	run := sc.s[min(end, max(start, sc.back(end, base64Set))):end]
	return len(run) >= 20 && isKeyText(run) || last && len(run) >= 4 && isKeyText(run)
}

// isKeyText reports whether a run of base64 characters is not a word, a path or a digest.
func isKeyText(run string) bool {
	if len(run) < 8 {
		return has(run, upper) && (!only(run, letter) || has(run[1:], upper))
	}
	return has(run, upper) && (!readsAsWords(run) || strings.HasPrefix(run, "MI")) // as DER sequences start
}

// keyBody reports the runs of base64 that follow i, up to an end marker or other text. Only
// such runs are removed, so a command after a stray header stays, as do line numbers and quotes.
func (sc *scanner) keyBody(i int) {
	const maxGap = 128 // for headers such as DEK-Info
	from, first, last := i, -1, i
	flush := func() {
		if first >= 0 {
			sc.add(first, last, kindPrivateKey, byShape)
		}
	}
	for i < len(sc.s) && i-last < maxGap && !sc.atArmorLine(i) {
		if !is(sc.s[i], base64Set) || sc.s[i] == '+' && sc.at(i-1) == '\n' && first < 0 {
			i++
			continue
		}
		end := sc.skipAll(i, base64Set)
		if i > from && sc.isPiped(i, end) {
			break
		}
		if run := sc.s[i:end]; len(run) >= 20 && (isKeyText(run) || len(run) == 32 && isHex(run) && is(sc.at(i-1), newline)) || sc.isShortKeyLine(i, end, first >= 0) {
			if first < 0 || !only(sc.s[last:i], space) {
				flush()
				first = i
			}
			last = end
		}
		i = end
	}
	flush()
	sc.resume.pem = max(sc.resume.pem, i)
	if sc.sees(i, "--end") {
		sc.resume.pem = sc.skip(i, hyphen|upper|blank|digit)
	}
}

// isPiped reports whether a run is all that echo gives to a pipe, as an encoded script is.
func (sc *scanner) isPiped(start, end int) bool {
	program, _ := sc.wordBefore(sc.back(start, quote))
	return among(program, " echo printf -n ") && sc.at(sc.skip(end, quote|blank)) == '|'
}

func (sc *scanner) atArmorLine(i int) bool {
	if !sc.sees(i, "--") {
		return false
	}
	i = sc.skip(i+2, blank)
	return sc.sees(i, "end") || sc.sees(i, "begin")
}

// isShortKeyLine reports whether a short run is a body's last line, or one that was cut off.
func (sc *scanner) isShortKeyLine(start, end int, follows bool) bool {
	run := sc.s[start:end]
	next := sc.ahead(end, 24)
	marker := strings.Index(next, "-----END")
	closes := marker >= 0 && !has(next[:marker], letter)
	alone := !has(sc.lineBefore(start), letter) && (is(sc.at(end), newline|quote) || sc.sees(end, "..."))
	switch {
	case len(run) < 4 || !has(run, letter) || strings.Contains(run, "/") && isPath(run):
		return false
	case closes && (alone || follows):
		return has(run, upper|digit|equals) || len(run) > 12
	}
	return alone && isKeyText(run) && (len(run) >= 8 || follows)
}

// bareKey finds a private key that has no marker line, by the fixed start of its encoding,
// and one whose whole PEM text was encoded again.
func (sc *scanner) bareKey(start, _ int) {
	from := sc.back(start, alnum)
	if start < sc.resume.pem || start-from > 8 {
		return
	}
	if head := sc.ahead(from, 56); strings.HasPrefix(head, "LS0t") {
		if text, _ := base64.StdEncoding.DecodeString(head); !strings.Contains(string(text), "PRIVATE") {
			return
		}
	} else if from < start && !strings.HasPrefix(head, "MII") || sc.skip(from, base64Set) < from+40 {
		return
	}
	sc.keyBody(from)
}

// webKey finds the private members of a JSON Web Key (RFC 7518, section 6).
func (sc *scanner) webKey(start, _ int) {
	if start < sc.resume.webKey {
		return
	}
	from := max(sc.resume.webKey, start-maxLiteral)
	from += 1 + strings.LastIndexByte(sc.s[from:start], '{')
	object, _, _ := strings.Cut(sc.s[from:], "}")
	sc.resume.webKey = max(start+1, from+len(object))
	for _, member := range []string{`"d"`, `"p"`, `"q"`, `"dp"`, `"dq"`, `"qi"`, `"k"`} {
		if n := strings.Index(object, member+":"); n >= 0 {
			i := sc.skip(from+n+len(member)+1, blank|quote)
			if end := sc.skipAll(i, tokenChar); end-i >= 16 {
				sc.add(i, end, kindPrivateKey, byShape)
			}
		}
	}
}

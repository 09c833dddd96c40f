package detect

import (
	"slices"
	"strings"
)

// readers mark the commands that read a secret from their standard input.
var readers = []string{
	"-stdin", "--stdin", "sudo -S", "sudo -kS", "passwd", "--with-token", "--passphrase-fd", "kinit", "cryptsetup", " login ", " su ",
	"secret create", "secret put", "secret set", "secrets create", "secrets versions add", "pass insert", "-pass stdin", "-passin stdin",
}

func readsSecret(command string) bool {
	command += " "
	return !strings.Contains(command, "/passwd") && slices.ContainsFunc(readers, func(mark string) bool { return strings.Contains(command, mark) })
}

// feed judges what echo, printf or a here-string gives to a command that reads a secret.
func (sc *scanner) feed(start, end int) {
	if start < sc.resume.feed || sc.s[start] != '<' && is(sc.at(start-1), nameChar) {
		return
	}
	args, stop := sc.args(end)
	sc.resume.feed = stop
	reader := sc.lineBefore(start)
	if sc.s[start] != '<' {
		if sc.at(stop) != '|' || sc.at(stop+1) == '|' {
			return
		}
		reader = sc.ahead(stop+1, reach)
		reader = reader[:strings.IndexAny(reader+"\n", "\n;&|")]
	}
	args = slices.DeleteFunc(args, func(a arg) bool { return a.text[0] == '-' || strings.HasPrefix(a.bare().text, "%s") })
	if len(args) == 0 {
		return
	}
	switch a := args[0]; {
	case strings.Contains(reader, "chpasswd"):
		sc.afterSeparator(a.start, ":")
	case strings.Contains(reader, "base64") && !strings.Contains(reader, " -d") && strings.Count(a.text, ":") == 1 && looksChosen(a.bare().text):
		sc.afterSeparator(a.start, ":") // the making of a Basic header
	case readsSecret(reader):
		sc.value(password, a.start, certain)
	}
}

// hereDocument judges the first line that a here-document gives to a command that reads a secret.
func (sc *scanner) hereDocument(start, end int) {
	i := sc.skip(sc.skip(end, blank|hyphen), ident|quote)
	if i == end || !is(sc.at(i), newline) {
		return
	}
	i = sc.skip(i, space)
	if reader := sc.lineBefore(start); strings.Contains(reader, "chpasswd") {
		sc.afterSeparator(i, ":")
	} else if readsSecret(reader) && sc.endsLine(sc.bareEnd(i, reach)) {
		sc.value(password, i, loose)
	}
}

// expect judges what an Expect script sends after it has waited for a password prompt.
func (sc *scanner) expect(start, i int) {
	if strings.Contains(sc.lineBefore(start), "assword") {
		sc.value(password, sc.skip(i, hyphen|blank|quote), loose)
	}
}

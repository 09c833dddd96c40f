package detect

import (
	"slices"
	"strings"
)

// readers mark the commands that read a secret from their standard input.
var readers = []string{
	"-stdin", "--stdin", "sudo -S", "sudo -kS", "passwd", "--with-token", "--passphrase-fd", "kinit", "cryptsetup", " login ", " su ",
	"secret create", "secret put", "secret set", "secrets create", "secrets versions add", "pass insert", "-pass stdin", "-passin stdin",
	"ConvertTo-SecureString",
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
		if !oneOf(sc.at(stop), "|>") || sc.at(stop+1) == '|' {
			return
		}
		reader = sc.ahead(stop, reach)
		reader = reader[:1+strings.IndexAny(reader[1:]+"\n", "\n;&|")]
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
	case isStoredSecret(reader, a.bare().text):
		sc.value(password, a.start, loose)
	}
}

// isStoredSecret reports whether a command writes a word to a file that is named for such a secret.
func isStoredSecret(command, word string) bool {
	_, file, ok := strings.Cut(command, ">")
	if !ok {
		_, file, _ = strings.Cut(command, "tee ")
	}
	class := classOfCommand(file)
	return class >= token && looksLikePassword(word) || class == hint && isRandom(word)
}

// hereDocument judges the lines that a here-document gives to a command that reads or stores a secret.
func (sc *scanner) hereDocument(start, end int) {
	i := sc.skip(sc.skip(end, blank|hyphen), ident|quote)
	rest, _, ok := strings.Cut(sc.ahead(i, reach), "\n")
	if i == end || !ok || start < sc.resume.here || !is(sc.at(i), space) {
		return
	}
	reader := sc.lineBefore(start) + rest
	i = sc.skip(i+len(rest), space)
	switch end = sc.bareEnd(i, reach); {
	case strings.Contains(reader, "chpasswd"):
		for ; sc.at(sc.skip(i, nameChar)) == ':'; i = sc.resume.here + 1 {
			sc.afterSeparator(i, ":")
			sc.resume.here = sc.lineEnd(i)
		}
	case sc.endsLine(end) && (readsSecret(reader) || isStoredSecret(reader, sc.ahead(i, end-i))):
		sc.value(password, i, loose)
	}
}

// expect judges what an Expect script sends after it has waited for a password prompt.
func (sc *scanner) expect(start, i int) {
	if strings.Contains(sc.lineBefore(start), "assword") {
		sc.value(password, sc.skip(i, hyphen|blank|quote), loose)
	}
}

package detect

import "strings"

// url judges the user information of a URL. A password may hold any of "@/:#?" unescaped,
// as people write them, so this cannot be left to a parser of valid URLs.
func (sc *scanner) url(_, start int) {
	if start < sc.resume.url {
		return
	}
	end := start
	for end < min(len(sc.s), start+4*reach) && !is(sc.s[end], space|quote) && !oneOf(sc.s[end], "<>|") && !sc.sees(end, "://") && !sc.sees(end, "$(") {
		end++
	}
	rest := sc.s[start:end]
	at := strings.IndexByte(rest, '@')
	colon := strings.IndexAny(rest, ":/?#")
	if at < 0 || strings.HasPrefix(rest[at:], "@sha256:") {
		return
	}
	if colon < 0 || colon > at && (rest[colon] != ':' || !isHost(rest[:colon]) || !strings.Contains(rest[colon:], "@")) {
		sc.userAlone(start, rest[:at])
		return
	}
	if rest[colon] != ':' || rest[0] == '[' {
		return
	}
	secret := rest[colon+1:]
	if port := leading(secret, digit); port > 0 && port <= 5 && oneOf(secret[min(port, len(secret)-1)], "/?#,;") {
		return
	}
	// The password ends at the last "@" before the path.
	n := strings.IndexByte(secret, '@')
	for {
		more := strings.IndexAny(secret[n+1:], "@/?,;")
		if more < 0 || secret[n+1+more] != '@' {
			break
		}
		n += 1 + more
	}
	secret = secret[:n]
	sc.userAlone(start, rest[:colon])
	if secret != "" && !isInert(secret) && !isEnvName(secret) && !among(secret, " password pass passwd pwd pw token x-oauth-basic x ") {
		sc.resume.url = sc.beforeCommand(start+colon+1, start+colon+1+n)
		sc.report(start+colon+1, sc.resume.url, kindPassword)
	}
}

// userAlone judges a URL's user name, in whose place some services take a token.
func (sc *scanner) userAlone(start int, user string) {
	if len(user) >= 20 && only(user, tokenChar) && looksGenerated(user) {
		sc.report(start, start+len(user), kindToken)
	}
}

// address judges "user:password@host" where no scheme precedes it, as in a Go DSN for
// MySQL, and Oracle's "user/password@host".
func (sc *scanner) address(at, host int) {
	if !is(sc.at(host), alnum) && !oneOf(sc.at(host), "/(") || is(sc.at(at-1), space|quote) {
		return
	}
	dsn := sc.sees(host, "tcp(") || sc.sees(host, "unix(")
	start := at
	for start > max(0, at-reach/2) && !is(sc.s[start-1], space|quote) && !oneOf(sc.s[start-1], "=(,;<") {
		start--
	}
	pair := sc.s[start:at]
	separator := ":"
	if _, after, ok := strings.Cut(pair, "oracle:thin:"); ok {
		pair, separator, dsn = after, "/", true
	}
	if verb, _ := sc.wordBefore(start); among(verb, " connect conn ") && !strings.Contains(pair, ":") {
		separator = "/"
	}
	user, secret, ok := strings.Cut(pair, separator)
	if !ok || secret == "" || !only(user, nameChar) || strings.HasPrefix(secret, "//") || isInert(secret) {
		return
	}
	if dsn && !among(secret, " password pass ") || looksChosen(secret) && !strings.ContainsAny(secret, "/:") && !isHost(secret) &&
		!among(user, " mailto npm sip xmpp from to cc email author user ") && !sc.sees(host, "sha256:") && is(sc.at(host), letter) {
		sc.report(at-len(secret), sc.beforeCommand(at-len(secret), at), kindPassword)
	}
}

// encodedMember judges a member of JSON that is percent-encoded, as it is in a query or a cookie.
// The keyword is the ":" between two strings.
func (sc *scanner) encodedMember(colon, start int) {
	const encodedQuote = "%22"
	before := sc.s[max(0, colon-reach):colon]
	name := before[strings.LastIndex(before, encodedQuote)+1:] // the digits that stay are no word
	v, _, closed := strings.Cut(sc.ahead(start, maxLiteral), encodedQuote)
	if class := ClassOf(name); closed && class != Plain && !strings.ContainsAny(v, " \t\r\n;|&`$") && class.accepts(name, v, quoted) {
		sc.report(start, start+len(v), class.kind())
	}
}

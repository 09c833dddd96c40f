package redact

import (
	"crypto/rand"
	"strings"
)

// Check is one line of a self-test.
type Check struct {
	Name string
	// Output is the sample, redacted. It holds no real secret either way.
	Output string
	Passed bool
}

// SelfTest redacts made-up secrets of known shapes, and a harmless command that must not change.
func (r *Redactor) SelfTest() []Check {
	var checks []Check
	for _, sample := range []struct{ name, before, after string }{
		{"Anthropic key", "ask --model opus sk-ant-api03-", ""},
		{"GitHub token", "the old one was ghp_", ""},
		{"variable", "DB_PASSWORD=", " make migrate"},
		{"JSON field", `{"api_key": "`, `", "region": "eu"}`},
		{"header", `curl -H "Authorization: Bearer `, `" localhost`},
		{"URL", "psql postgres://app:", "@db/shop"},
		{"flag", "mysql -u root -p", " shop"},
		{"private key", "-----BEGIN PRIVATE KEY----- ", " -----END PRIVATE KEY-----"},
		{"sentence", "the admin password is ", ", log in with it"},
	} {
		secret := "9x" + rand.Text() + "4q"
		output := r.Text(sample.before + secret + sample.after)
		checks = append(checks, Check{sample.name, output, !strings.Contains(output, secret) && strings.HasSuffix(output, sample.after)})
	}
	const harmless = `TOKEN="$(gh auth token)" ask max_tokens=4096`
	output := r.Text(harmless)
	return append(checks, Check{"harmless command", output, output == harmless})
}

package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/otelcol-claude/otelcol-claude/internal/redact/internal/detect"
)

// summaryRunes is the length of an input at the summary level.
const summaryRunes = 400

// keeps reports whether the capture level records a string whole. It works from lists
// of what is known to be no content, so that a field that a later client adds is withheld.
func (l Level) keeps(s string, at place) bool {
	if l == Full || at.names || s == "" {
		return true
	}
	if len(s) > 1024 || strings.Contains(s, "\n") {
		return false
	}
	oneWord := !strings.Contains(s, " ")
	if at.part != frame {
		switch at.key {
		case "type", "status", "model", "resolvedModel", "agentId", "agentType", "subagent_type", "service_tier", "speed", "inference_geo":
			return oneWord
		}
		return l == Summary && at.key == "filePath"
	}
	switch detect.LastWord(at.key) {
	case "cwd", "path", "root", "file", "name", "type":
		return true
	case "ms", "tokens", "usd", "micros", "bytes", "count", "length", "size", "attempt", "sequence", "success":
		return oneWord // Claude Code's own telemetry sends many numbers as strings
	case "id", "ids", "uuid", "uuids", "ref", "names", "tools", "tool", "server", "skill", "agent", "event", "operation",
		"subtype", "kind", "role", "origin", "producer", "source", "scope", "entrypoint", "version", "branch", "revision",
		"model", "provider", "system", "effort", "level", "mode", "speed", "tier", "geo", "ttl", "shape", "method", "route",
		"timestamp", "time", "date", "status", "decision", "action", "trigger", "via", "reason", "reasons", "error", "code",
		"ended", "safe", "email":
		return oneWord
	case "body": // of a log record: Claude Code's own are the names of events
		return oneWord && strings.HasPrefix(s, "claude_code.")
	}
	return false
}

// outcomeOpening matches the openings by which Claude Code says what a text is, or how a call ended.
var outcomeOpening = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s{0,8}(?:<tool_use_error>(?:Cancelled|Error calling tool)|<[a-z_-]{1,32}>|(?:Error: )?Exit code \d{1,3}|` +
		`\[Request interrupted by user[a-z ]{0,20}\]|\[Tool call interrupted: the session ended|PreToolUse:|` +
		`The user doesn't want to|Permission to use |Permission for this|Claude requested permissions)`)
})

// outcomeElement matches the ids and states inside a text that opens with a tag.
var outcomeElement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<(?:task-id|tool-use-id|status|command-name)>[\w/:.-]{1,80}</[a-z-]{1,16}>`)
})

// withhold returns what stands for content that the capture level leaves out.
func withhold(s string) string {
	kept := outcomeOpening().FindString(s)
	if strings.HasSuffix(kept, ">") {
		elements := outcomeElement().FindAllString(s[:min(len(s), 1024)], 4)
		if len(elements) > 0 && strings.HasPrefix(elements[0], strings.TrimSpace(kept)) {
			kept = ""
		}
		kept += strings.Join(elements, "")
	}
	if kept == s {
		return s
	}
	return kept + cutMarker(s[len(kept):])
}

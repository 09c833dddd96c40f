package session

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// interruptMark begins what the client tells the model after Esc.
const interruptMark = "[Request interrupted by user"

// maxFields bounds the members of one input that are compared between witnesses.
const maxFields = 16

// summaryKeys are the members that say most about an input, best first.
var summaryKeys = []string{
	"command", "file_path", "notebook_path", "url", "pattern", "query", "skill", "subject", "description", "path", "prompt",
}

func summarise(input node) string {
	for _, key := range summaryKeys {
		if text := input.at(key).text(); text != "" {
			return text
		}
	}
	if !input.present {
		return ""
	}
	return input.value.AsString() // JSON, with its members in order of their names
}

// input notes what a tool was asked to do.
func (r *reader) input(tool *toolPart, input node) {
	summary := summarise(input)
	tool.Summary, tool.Path = clip(summary), input.at("file_path").or(input.at("notebook_path")).word()
	if tool.Stage == stageUse || tool.Stage == stagePre {
		tool.AgentType = input.at("subagent_type").word()
		for name, member := range input.members() {
			// A hook is given paths made absolute.
			if !strings.HasSuffix(name, "path") && len(tool.Fields) < maxFields {
				tool.addField(name, member.text())
			}
		}
	}
	if input.present && tool.ID != "" {
		r.content(Content{
			Kind: ContentInput, ToolID: tool.ID, ToolName: tool.Name,
			CWD: tool.CWD, PermissionMode: tool.Mode, Path: tool.Path, Text: summary,
		}, input)
	}
}

// addField leaves out text that redaction has touched, which it need not do alike for each witness.
func (t *toolPart) addField(name, text string) {
	if text != "" && untouched(text) == text {
		t.Fields = append(t.Fields, field{digest(name), digest(text)})
	}
}

// untouched returns a text up to the first place where something was redacted or cut.
func untouched(text string) string {
	text, _, _ = strings.Cut(text, "[REDACTED:")
	text, _, _ = strings.Cut(text, "[CUT:")
	return text
}

// output notes what a tool answered, as the model read it and in its own structure, and
// keeps the observation.
func (r *reader) output(tool *toolPart, text string, result node) {
	// A batch's Error only means that the text reads like no refusal: most such calls went well.
	if tool.Outcome != OK && (tool.Stage != stageBatch || tool.Outcome != Error) {
		tool.Error = clip(strings.TrimSpace(cmp.Or(tagged(text, "tool_use_error"), text)))
	}
	tool.addField("stdout", result.at("stdout").text())
	tool.Added, tool.Removed = changedLines(result)
	tool.SHA256 = r.digest
	tool.Started, tool.Background = result.at("agentId").word(), result.at("isAsync").true()
	if !result.present { // as in a sub-agent's transcript
		tool.AgentNamed = agentNamedIn(text)
	}
	r.add(Observation{Tool: tool})
	if r.wantContents {
		r.content(Content{
			Kind: ContentOutput, ToolID: tool.ID, ToolName: tool.Name,
			CWD: tool.CWD, PermissionMode: tool.Mode, Text: cmp.Or(text, resultText(result)),
		}, result)
	}
}

// agentNamedIn returns the id with which the client ends an agent's report.
func agentNamedIn(text string) string {
	const label, longest = "agentId: ", 64
	at := strings.LastIndex(text, label)
	if at < 0 {
		return ""
	}
	id, _, _ := strings.Cut(text[at+len(label):min(len(text), at+longest)], " ")
	return strings.Clone(id)
}

// resultText stands in for what the model read, which a PostToolUse does not have.
func resultText(result node) string {
	if stdout := result.at("stdout"); stdout.present {
		return strings.TrimSpace(stdout.text() + "\n" + result.at("stderr").text())
	}
	text := cmp.Or(result.prose(), result.at("file", "content").text(), result.at("content").prose())
	if text == "" && result.is(pcommon.ValueTypeMap) {
		return result.value.AsString()
	}
	return text
}

func changedLines(result node) (added, removed int) {
	if content := result.at("content").text(); result.at("type").text() == "create" && content != "" {
		return strings.Count(strings.TrimSuffix(content, "\n"), "\n") + 1, 0
	}
	for hunk := range result.at("structuredPatch").items() {
		for line := range hunk.at("lines").items() {
			if strings.HasPrefix(line.text(), "+") {
				added++
			} else if strings.HasPrefix(line.text(), "-") {
				removed++
			}
		}
	}
	return added, removed
}

// readTranscriptFailure sets the outcome of a call whose result line is an error.
func readTranscriptFailure(tool *toolPart, text string, line node) {
	decision := line.at("permissionDecision", "decision").text()
	switch kind := line.at("toolDenialKind").text(); {
	case strings.HasPrefix(text, "[Tool call interrupted: the session ended"):
		tool.Outcome = Unfinished // written by the process that resumed a killed one
	case kind == "interrupted", kind == "cancelled":
		tool.Outcome = Interrupted
	case kind == "user-rejected" && decision != "reject" && !line.at("toolDenialBeforeRun").true():
		// Esc during a run reads the same, and clients differ in how they mark a refusal.
		tool.Outcome, tool.Guessed = Interrupted, !line.at("toolCallEnded").present
	case kind == "user-rejected":
		tool.Outcome, tool.Approver = Denied, ByUser
	case strings.HasPrefix(kind, "automode"):
		tool.Outcome, tool.Approver = Denied, ByClassifier
	case kind != "", decision == "reject":
		tool.Outcome, tool.Approver = Denied, ByRule
	case decision == "accept":
		if tool.Outcome = Error; strings.Contains(text, interruptMark) {
			tool.Outcome = Interrupted
		}
	default:
		tool.Outcome, tool.Approver = readFailure(text)
		tool.Guessed = true
	}
}

// readFailure tells from its wording how a call failed, for witnesses that give no more.
func readFailure(text string) (Outcome, Approver) {
	begins := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	opening, _, _ := strings.Cut(clip(text), "\n")
	says := func(words string) bool { return strings.Contains(opening, words) }
	switch {
	case begins("<tool_use_error>Cancelled"), begins(interruptMark), strings.HasSuffix(text, interruptMark+" for tool use]"):
		return Interrupted, ""
	case begins("<tool_use_error>Error calling tool"), begins("Exit code "):
		return Error, ""
	case begins("<tool_use_error>"):
		return Invalid, ""
	case begins("The user doesn't want to"):
		return Denied, ByUser
	case begins("Permission to use "):
		return Denied, ByRule
	case begins("PreToolUse:"):
		return Denied, ByHook
	case begins("Claude requested permissions"), begins("Permission for this"),
		says("needs approval"), says("requires approval"), says("require approval"), says("was blocked. For security"):
		return Denied, ByConfig
	}
	return Error, ""
}

// readApprover translates the source of a permission decision.
func readApprover(source string, byRule bool) Approver {
	switch {
	case strings.HasPrefix(source, "user"):
		return ByUser
	case byRule:
		return ByRule
	case source == "config", source == "hook", source == "classifier":
		return Approver(source)
	}
	return ""
}

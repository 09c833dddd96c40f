package views

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-claude/otelcol-claude/internal/attr"
	"github.com/otelcol-claude/otelcol-claude/internal/envelope"
	"github.com/otelcol-claude/otelcol-claude/internal/flags"
	"github.com/otelcol-claude/otelcol-claude/internal/ledger"
	"github.com/otelcol-claude/otelcol-claude/internal/record"
	"github.com/otelcol-claude/otelcol-claude/internal/session"
)

// A fact is what the views keep of one entry. It depends on that entry and the flag rules alone.
type fact struct {
	Index, Position int64
	Received        int64
	Run             string // empty if the entry could not be read
	Sender          string
	Erasure         bool
	Unreadable      bool

	Observations []session.Observation
	Notes        []note
	Secrets      []string // fingerprints
	Digests      [][32]byte
}

// A note is what search needs of one entry's word on a tool call or a step.
type note struct {
	ToolID string
	Step   session.StepKind // if it is not of a tool call
	Hook   bool

	Text    []byte // folded
	Files   bool   // the text has paths
	Flags   []string
	Secrets []string
	Sieve   sieve  // of the output
	Sum     uint32 // of the output too: witnesses mostly agree on it
}

// encodeFact returns the stored form of an entry's fact; nil if the views keep nothing of it.
func encodeFact(e ledger.Entry, rules *flagger) []byte {
	if e.Status == ledger.StatusErased || e.Kind != ledger.KindEvent && e.Kind != ledger.KindErase {
		return nil
	}
	return encode(new(newFact(e, rules)))
}

func newFact(e ledger.Entry, rules *flagger) fact {
	bare := fact{Index: e.Index, Position: e.Position, Received: e.Time.UnixMicro(), Unreadable: true}
	if e.Status != ledger.StatusVerified {
		return bare
	}
	if e.Kind == ledger.KindErase {
		var order ledger.Erasure
		bare.Erasure, bare.Unreadable = true, json.Unmarshal(e.Payload, &order) != nil
		bare.Run = order.Run
		return bare
	}
	r, err := record.Decode(e.Encoding, e.Payload)
	if err != nil {
		return bare
	}
	bare.Run, bare.Sender = r.Run(), text(r.Attributes(), attr.Sender)
	f := bare
	if !survive(func() {
		f.Observations, f.Digests, f.Secrets = session.Observe(r, e.Index), Digests(r), fingerprints(e.Payload)
		f.Notes, f.Unreadable = notesOf(r, rules, f.Secrets), false
	}) {
		return bare
	}
	return f
}

func text(m pcommon.Map, key string) string {
	if value, ok := m.Get(key); ok {
		return value.Str()
	}
	return ""
}

func fingerprints(payload []byte) (found []string) {
	start, _ := secretMarker.LiteralPrefix()
	if at := bytes.Index(payload, []byte(start)); at >= 0 {
		for _, marker := range secretMarker.FindAllSubmatch(payload[at:], -1) {
			found = append(found, string(marker[2]))
		}
	}
	return sorted(found)
}

// sorted sorts a list in place, and drops repeats.
func sorted(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

// A passage is all that one record says in one tool call or step.
type passage struct {
	toolID  string
	step    session.StepKind
	input   *session.Content
	subject []string // what search looks in
	output  []string // and what it looks in on request
}

func passagesOf(contents []session.Content) []*passage {
	var passages []*passage
	index := map[[2]string]*passage{}
	for i, c := range contents {
		if c.Kind == session.ContentMemory {
			continue
		}
		key := [2]string{c.ToolID, ""}
		if c.Kind == session.ContentText {
			key = [2]string{"", string(c.Step)}
		}
		p := index[key]
		if p == nil {
			p = &passage{toolID: key[0], step: session.StepKind(key[1])}
			index[key], passages = p, append(passages, p)
		}
		switch {
		case c.Kind == session.ContentInput:
			p.addInput(&contents[i])
		case c.Kind == session.ContentText && (c.Step == session.StepPrompt || c.Step == session.StepCommand || c.Step == session.StepShell):
			p.subject = append(p.subject, c.Text)
		case c.Text != "":
			p.output = append(p.output, c.Text)
		}
	}
	return passages
}

// written are the arguments that hold a file's text. They are searched as outputs are.
var written = []string{"content", "old_string", "new_string", "edits", "new_source"}

func (p *passage) addInput(c *session.Content) {
	p.input = c
	var arguments []string
	if input, ok := inputMap(c); ok {
		for key, value := range input.All() {
			if slices.Contains(written, key) {
				p.output = appendStrings(p.output, value)
			} else {
				arguments = appendStrings(arguments, value)
			}
		}
	}
	// In order, so that witnesses who list the arguments differently still agree.
	arguments = slices.DeleteFunc(sorted(arguments), func(s string) bool { return s == c.Text })
	p.subject = append(append(p.subject, c.Text), arguments...)
}

func inputMap(c *session.Content) (pcommon.Map, bool) {
	if c.Value.Type() != pcommon.ValueTypeMap {
		return pcommon.NewMap(), false
	}
	return c.Value.Map(), true
}

func appendStrings(list []string, v pcommon.Value) []string {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		list = append(list, v.Str())
	case pcommon.ValueTypeMap:
		for _, member := range v.Map().All() {
			list = appendStrings(list, member)
		}
	case pcommon.ValueTypeSlice:
		for _, element := range v.Slice().All() {
			list = appendStrings(list, element)
		}
	}
	return list
}

// foldAll folds texts, and keeps a needle from matching across two.
func foldAll(texts []string) (b []byte) {
	for i, s := range texts {
		if b = slices.Grow(b, len(s)+1); i > 0 {
			b = append(b, separator...)
		}
		b = appendFolded(b, s)
	}
	return b
}

func notesOf(r record.Record, rules *flagger, secrets []string) (notes []note) {
	passages := passagesOf(session.Contents(r))
	for _, p := range passages {
		n := note{
			ToolID: p.toolID, Step: p.step, Hook: text(r.Attributes(), attr.Source) == string(envelope.Hook),
			Text: foldAll(p.subject), Files: p.step == session.StepShell, Secrets: secrets,
		}
		if len(passages) > 1 && len(secrets) > 0 {
			n.Secrets = fingerprints([]byte(strings.Join(slices.Concat(p.subject, p.output), separator)))
		}
		if output := foldAll(p.output); len(output) > 0 {
			n.Sieve, n.Sum = newSieve(output), crc32.ChecksumIEEE(output)
		}
		if c := p.input; c != nil {
			input, _ := inputMap(c)
			n.Files = slices.ContainsFunc([]string{"command", "file_path", "notebook_path", "path", "pattern"},
				func(key string) bool { return text(input, key) != "" })
			n.Flags = rules.check(flags.Call{
				Tool: c.ToolName, Input: input, Cwd: c.CWD, PermissionMode: c.PermissionMode,
				ProjectRoot: text(r.Resource.Attributes(), attr.ProjectRoot),
			})
		}
		notes = append(notes, n)
	}
	return notes
}

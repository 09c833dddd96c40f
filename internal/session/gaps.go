package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// lineLag is how long after a session's last fact the rest of it may yet arrive.
	lineLag = 5 * time.Second
	// fileLag is the same for a transcript of which nothing has come, as behind a backlog.
	fileLag = time.Minute
	// maxCallGaps is how many gaps of one kind are listed. One more counts the rest.
	maxCallGaps = 100
)

// findGaps compares the witnesses. A gap that facts on their way could close is not due yet.
func (f *fold) findGaps() {
	s, hooks := f.s, f.b.sources.Has(Hooks)
	// Neither witness need tell of a session in which the model was never asked.
	worked := len(f.tools) > 0 || len(f.calls) > 0 || slices.ContainsFunc(f.turns, func(t *step) bool { return t.Kind == StepPrompt })
	switch transcript := f.b.sources.Has(Transcript); {
	case hooks && transcript:
		f.findUnreported()
		f.findUntranscribed()
		f.findLostResults()
		f.findMismatches()
	case transcript && worked && f.hooksExpected():
		f.gap(GapNoHooks, f.noHooksDue(), "No hook reported on this session, so only its transcript, which can be edited, tells of it.")
	case hooks && worked && !s.Imported:
		f.gap(GapNoTranscript, f.settled(fileLag), "No transcript of this session was recorded, so its tokens and cost may be missing.")
	}
	if f.ending.awaited {
		f.gap(GapNoEnd, f.settled(lineLag), "No hook reported the end of this session: the client was killed, or is idle, or lost its hooks.")
	}
	for _, o := range f.marks[markOverflow] {
		f.gap(GapSpoolOverflow, time.Time{}, "The spool was full, and events were dropped from %s on.", o.Time.time().Format(time.RFC3339))
	}
	if oversize := f.marks[markOversize]; len(oversize) > 0 {
		f.gap(GapOversize, time.Time{}, "Events too large to record whole are recorded in outline: %d, the first a %s.",
			len(oversize), cmp.Or(oversize[0].Mark.Text, "hook event"))
	}
	if len(s.Senders) > 1 {
		f.gap(GapMultipleSenders, time.Time{}, "More than one sender wrote to this run: %s.", clip(strings.Join(s.Senders, ", ")))
	}
}

func (f *fold) gap(kind GapKind, due time.Time, format string, args ...any) {
	f.s.Gaps = append(f.s.Gaps, Gap{Kind: kind, Message: fmt.Sprintf(format, args...), Due: due})
}

// settled returns when no more facts are to be expected: a while after the last, and
// not while the session is active.
func (f *fold) settled(lag time.Duration) time.Time {
	return later(f.s.ActiveUntil, cmp.Or(f.b.lastArrival, f.b.last).time().Add(lag))
}

// hooksExpected tells a session without hooks from history that predates them.
func (f *fold) hooksExpected() bool {
	since := f.ctx.HooksSince
	return f.b.lastLive > f.copiedUntil || !since.IsZero() && f.s.Start.After(since)
}

// noHooksDue allows for hooks that wait in the spool. A session need not end to show this gap.
func (f *fold) noHooksDue() time.Time {
	if f.ending.transcript {
		return time.Time{}
	}
	return cmp.Or(f.b.firstArrival, f.b.last).time().Add(lineLag)
}

// callGaps adds a gap for each of some calls.
func (f *fold) callGaps(kind GapKind, calls []*tool, due func(*tool) time.Time, fault func(*tool) string) {
	for i, t := range calls {
		if i == maxCallGaps {
			f.gap(kind, due(t), "The same holds for %d more tool calls.", len(calls)-i)
			return
		}
		message := fmt.Sprintf("The %s call %s %s.", cmp.Or(t.Name, "tool"), t.ID, fault(t))
		f.s.Gaps = append(f.s.Gaps, Gap{Kind: kind, Message: message, ToolID: t.ID, Due: due(t)})
	}
}

// findUnreported finds what the transcript has and the hooks should have.
func (f *fold) findUnreported() {
	// The stretch that the hooks saw, by the transcript's clock.
	first, last := f.b.firstHook, instant(0)
	for _, t := range f.tools {
		if t.Sources.Has(Hooks) {
			first, last = min(first, t.start), max(last, t.start)
		}
	}
	for _, turn := range f.turns {
		if turn.sources.Has(Hooks) {
			first, last = min(first, turn.time), max(last, turn.time)
		}
	}
	if len(f.marks[markBegin]) > 0 {
		first = 0
	}

	var missed []*tool
	refused := map[string]bool{} // the model calls of which the user stopped a tool call
	for _, t := range f.tools {
		stopped := t.Outcome == Interrupted || t.Outcome == Denied && t.Approver == ByUser
		// No hook need fire for a call that never came to run.
		neverRan := t.Outcome == Invalid || t.Outcome == Unfinished || stopped && refused[t.CallID]
		refused[t.CallID] = refused[t.CallID] || stopped || t.Outcome == Error
		// A batch's list, which comes afterwards, is no report of a call that surely ran.
		reported := t.first(stagePre, stagePost) != nil || t.told[stageBatch] != nil && t.Outcome != OK
		if t.Sources.Has(Transcript) && !reported && t.start >= first && !neverRan {
			missed = append(missed, t)
		}
	}
	// Hooks block the client, so they come before the transcript unless they were spooled.
	due := func(t instant) time.Time {
		if t < last || f.ending.ended {
			return time.Time{}
		}
		return t.time().Add(lineLag)
	}
	f.callGaps(GapUnreported, missed, func(t *tool) time.Time { return due(t.start) },
		func(*tool) string { return "is in the transcript, but no hook reported it" })

	var silent instant // since when the hooks have missed everything
	if i := slices.IndexFunc(missed, func(t *tool) bool { return t.start > last }); i >= 0 && !f.ending.hook {
		silent = missed[i].start
	}
	// A prompt within a turn that the hooks saw end says nothing of them.
	heard := max(first, last, lastOf(f.marks[markStop]))
	if i := slices.IndexFunc(f.turns, func(t *step) bool { return t.Kind == StepPrompt && t.time > heard }); i >= 0 {
		silent = earliest(silent, f.turns[i].time)
	}
	if silent != 0 {
		f.gap(GapHooksRemoved, due(silent), "The hooks fell silent while the session went on, at %s: they were removed or turned off.",
			silent.time().Format(time.RFC3339))
	}
}

// findUntranscribed finds what the hooks have and the transcript should have. The transcript
// lags, by a whole turn if a hook ships it; so a call is missed only once its thread has gone on.
func (f *fold) findUntranscribed() {
	reached := map[string]instant{} // for each thread, by the hooks' clock
	for _, t := range f.tools {
		if t.told[stageUse] != nil {
			reached[t.AgentID] = max(reached[t.AgentID], t.time(stagePre))
		}
	}
	passed := func(t *tool) bool { return t.told[stagePre] != nil && t.time(stagePre) < reached[t.AgentID] }
	var missed []*tool
	for _, t := range f.tools {
		// A killed client loses its last lines.
		if t.Sources.Has(Hooks) && t.told[stageUse] == nil && (t.Outcome != Unfinished || passed(t)) {
			missed = append(missed, t)
		}
	}
	f.callGaps(GapUntranscribed, missed, func(t *tool) time.Time {
		if passed(t) || t.told[stageResult] != nil || t.AgentID == "" && f.ending.hook && f.ending.transcript && len(f.totals) >= len(f.marks[markEnd]) {
			return time.Time{}
		}
		return f.settled(lineLag)
	}, func(*tool) string { return "was reported by a hook, but the transcript lacks it" })
}

// findLostResults finds the calls that ran, and that the model went on from without a result.
func (f *fold) findLostResults() {
	latest := map[string]*call{}
	for _, c := range f.calls {
		if c.Sources.Has(Transcript) && c.Purpose == "" {
			latest[c.AgentID] = c
		}
	}
	var lost []*tool
	for _, t := range f.tools {
		next := latest[t.AgentID]
		if t.told[stageUse] != nil && t.told[stagePost] != nil && t.told[stageResult] == nil && next != nil && next.ID != t.CallID && next.end > t.time(stageUse) {
			lost = append(lost, t)
		}
	}
	f.callGaps(GapUntranscribed, lost, atOnce, func(*tool) string { return "ran, but the transcript lacks its result" })
}

func atOnce(*tool) time.Time { return time.Time{} }

func (f *fold) findMismatches() {
	var differing []*tool
	for _, t := range f.tools {
		if t.difference() != "" {
			differing = append(differing, t)
		}
	}
	f.callGaps(GapMismatch, differing, atOnce,
		func(t *tool) string {
			return "has another " + t.difference() + " in the transcript than the hooks reported"
		})
}

// difference names what the transcript tells otherwise than the hooks, or returns "".
func (t *tool) difference() string {
	use, pre, result, post := t.part(stageUse), t.part(stagePre), t.part(stageResult), t.part(stagePost)
	succeeded := func(p *toolPart) bool { return p.Outcome == OK }
	switch {
	case use.Name != "" && pre.Name != "" && use.Name != pre.Name:
		return "tool"
	case !sameInput(use, pre):
		return "input"
	case post.Outcome != "" && result.Outcome != "" && result.Outcome != Interrupted && result.Outcome != Unfinished && succeeded(post) != succeeded(result):
		return "outcome"
	case !sameFields(result, post):
		return "output"
	}
	return ""
}

func sameInput(use, pre *toolPart) bool {
	written, reported := untouched(use.Summary), untouched(pre.Summary)
	switch {
	case !sameFields(use, pre):
		return false
	case use.Path != "" && pre.Path != "":
		return written != use.Summary || reported != pre.Summary || samePath(use.Path, pre.Path)
	case written != use.Summary || reported != pre.Summary:
		return strings.HasPrefix(written, reported) || strings.HasPrefix(reported, written)
	}
	return true
}

// samePath compares a path as the model wrote it with one made clean and absolute.
func samePath(written, absolute string) bool {
	elements := func(path string) []string {
		return strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	}
	w, a := elements(written), elements(absolute)
	for i, element := range slices.Backward(w) {
		if element == "." || element == ".." || element == "~" {
			w = w[i+1:]
			break
		}
	}
	return len(w) <= len(a) && slices.Equal(w, a[len(a)-len(w):])
}

// sameFields compares the members that both have: the client adds defaults.
func sameFields(a, b *toolPart) bool {
	for _, x := range a.Fields {
		if slices.ContainsFunc(b.Fields, func(y field) bool { return x.Name == y.Name && x.Text != y.Text }) {
			return false
		}
	}
	return true
}

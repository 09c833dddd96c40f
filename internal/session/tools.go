package session

import (
	"cmp"
	"slices"
	"time"
)

// hookSlack is how far outside the transcript's times a hook's may lie, and be believed.
const hookSlack = instant(2 * time.Second)

// A tool is a ToolCall in the making.
type tool struct {
	ToolCall
	told       [stages]*Observation
	start      instant
	seq        int64
	promptID   string
	background bool
	// cutOff is the hook that shows that the user went on without waiting for the call.
	cutOff *Observation
}

// part returns what was told at a stage; nothing, if nothing was.
func (t *tool) part(s stage) *toolPart {
	if t.told[s] == nil {
		return &untold
	}
	return t.told[s].Tool
}

var untold toolPart

func (t *tool) time(s stage) instant {
	if t.told[s] == nil {
		return 0
	}
	return t.told[s].Time
}

// first returns the observation of the first of the stages that has one, or nil.
func (t *tool) first(order ...stage) *Observation {
	for _, s := range order {
		if t.told[s] != nil {
			return t.told[s]
		}
	}
	return nil
}

// mergeTools makes one tool call of all that tells of it.
func (f *fold) mergeTools() {
	byID, asked := make(map[string]*tool, len(f.own)/observationsPerCall), false
	for _, o := range f.own {
		asked = asked || o.Tool != nil && o.Tool.Stage == stageAsked
		if o.Tool == nil || o.Tool.ID == "" || o.Tool.Stage >= stageAsked {
			continue
		}
		t := byID[o.Tool.ID]
		if t == nil {
			t = &tool{ToolCall: ToolCall{ID: o.Tool.ID}}
			byID[t.ID], f.tools = t, append(f.tools, t)
		}
		if t.Sources |= o.Source; tellsMore(o, t.told[o.Tool.Stage]) {
			t.told[o.Tool.Stage] = o
		}
	}
	if asked {
		f.pairRequests(byID)
	}
	if slices.ContainsFunc(f.tools, func(t *tool) bool { return t.told[stagePre] != nil && t.first(stagePost, stageBatch) == nil }) {
		f.findCutOffs(byID)
	}
	for _, t := range f.tools {
		t.describe()
		t.judge(f.s.Headless)
		t.date()
	}
	slices.SortStableFunc(f.tools, func(a, b *tool) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.seq, b.seq)) })
}

// tellsMore chooses between two observations of one stage: an agent's transcript may hold
// a copy of the main thread's, and telemetry tells things as a span and as a log record.
func tellsMore(o, known *Observation) bool {
	switch {
	case known == nil:
		return true
	case o.Source == Telemetry:
		return o.PromptID != "" && known.PromptID == ""
	}
	return o.AgentID == "" && known.AgentID != ""
}

// A request is what a PermissionRequest, which has no id, has in common with its call.
type request struct{ agentID, name, summary string }

func requestOf(o *Observation) request { return request{o.AgentID, o.Tool.Name, o.Tool.Summary} }

// pairRequests gives each PermissionRequest to the latest call like it, or else to the next.
func (f *fold) pairRequests(byID map[string]*tool) {
	latest, early := map[request]*tool{}, map[request]*Observation{}
	for _, o := range f.own {
		if o.Tool == nil || o.Tool.Stage != stagePre && o.Tool.Stage != stageAsked {
			continue
		}
		key := requestOf(o)
		switch t := byID[o.Tool.ID]; {
		case o.Tool.Stage == stageAsked && latest[key] != nil:
			latest[key].told[stageAsked] = o
		case o.Tool.Stage == stageAsked:
			early[key] = o
		case t != nil:
			latest[key], t.told[stageAsked] = t, cmp.Or(t.told[stageAsked], early[key])
			delete(early, key)
		}
	}
}

// findCutOffs stands in for the hook that does not fire when the user presses Esc: the
// main thread went on to another prompt while the call was open.
func (f *fold) findCutOffs(byID map[string]*tool) {
	var open []*tool
	for _, o := range f.b.observations {
		if o.Source != Hooks || o.AgentID != "" {
			continue
		}
		stop, interrupt := o.Mark != nil && o.Mark.Kind == markStop, o.Step != nil && o.Step.Kind == StepInterrupt
		switch {
		case o.Tool != nil && o.Tool.Stage == stagePre && byID[o.Tool.ID] != nil:
			open = append(open, byID[o.Tool.ID])
		case o.Mark != nil && o.Mark.Kind == markResume:
			open = nil // the process was killed
		case stop || interrupt || o.Step != nil && o.Step.Kind == StepPrompt:
			for _, t := range open {
				// Old clients give no prompt ids, and no hook for a refusal either.
				unnamed := o.PromptID == "" && (!stop || t.told[stageAsked] != nil)
				if interrupt || unnamed || o.PromptID != t.told[stagePre].PromptID {
					t.cutOff = o
				}
			}
			open = nil
		}
	}
}

// describe sets what the call was. A hook is believed before a transcript, which can be edited.
func (t *tool) describe() {
	t.InputEntry, t.OutputEntry = NoEntry, NoEntry
	for _, s := range []stage{stagePost, stagePre, stageBatch, stageUse, stageResult, stageDecision, stageRan} {
		o := t.told[s]
		if o == nil {
			continue
		}
		p := o.Tool
		if t.Summary == "" && p.Summary != "" {
			t.Summary, t.Path, t.InputEntry = p.Summary, p.Path, o.Entry
		}
		t.Name, t.CallID, t.AgentID = cmp.Or(t.Name, p.Name), cmp.Or(t.CallID, p.CallID), cmp.Or(t.AgentID, o.AgentID)
		t.PermissionMode, t.CWD = cmp.Or(t.PermissionMode, p.Mode), cmp.Or(t.CWD, p.CWD)
		t.Duration, t.SHA256, t.Started = cmp.Or(t.Duration, p.Duration), cmp.Or(t.SHA256, p.SHA256), cmp.Or(t.Started, p.Started)
		t.Added, t.Removed = cmp.Or(t.Added, p.Added), cmp.Or(t.Removed, p.Removed)
		t.background = t.background || p.Background
	}
	t.CWD = cmp.Or(t.part(stagePre).CWD, t.CWD) // by the time of its end, a cd has taken effect
	if o := t.first(stagePost, stageResult, stageBatch); o != nil {
		t.OutputEntry = o.Entry
	} else if t.Sources == OTLP {
		t.OutputEntry = t.told[stageRan].Entry
	}
}

// judge sets the outcome, and who decided on permission.
func (t *tool) judge(headless bool) {
	asked := t.told[stageAsked] != nil
	if t.Outcome = t.outcome(); t.Outcome != OK && t.Outcome != Unfinished {
		t.Error = cmp.Or(t.part(stagePost).Error, t.part(stageResult).Error, t.part(stageBatch).Error, t.part(stageRan).Error)
	}
	result := t.part(stageResult)
	if !result.Guessed {
		t.Approver = result.Approver
	}
	t.Approver = cmp.Or(t.Approver, t.part(stagePost).Approver, t.part(stageDecision).Approver, t.part(stageRan).Approver)
	if t.Outcome == Denied {
		t.Approver = cmp.Or(t.Approver, result.Approver, t.part(stageBatch).Approver)
	}
	switch {
	case t.Approver != "" || t.Outcome == Invalid || t.Outcome == Unfinished && asked:
	case asked && t.Outcome == Denied && headless:
		t.Approver = ByConfig // there was nobody to ask
	case asked:
		t.Approver = ByUser
	case t.told[stagePre] != nil && t.Outcome != Unfinished:
		t.Approver = ByConfig
	}
}

func (t *tool) outcome() Outcome {
	post, result, batch := t.part(stagePost), t.part(stageResult), t.part(stageBatch)
	pre, asked, ran := t.told[stagePre] != nil, t.told[stageAsked] != nil, t.part(stageRan).Outcome
	switch {
	case post.Outcome == Error && result.Outcome == Interrupted:
		return Interrupted
	case post.Outcome != "":
		return post.Outcome
	case result.Outcome != "" && !result.Guessed:
		return result.Outcome
	case t.part(stageDecision).Outcome == Denied, asked && result.Outcome == Error:
		return Denied
	// An old client's error, of which no hook told and whose wording was not recorded.
	case pre && result.Outcome == Error && t.cutOff != nil:
		return Interrupted
	case pre && result.Outcome == Error && untouched(result.Error) == "":
		return Denied
	case result.Outcome != "":
		return result.Outcome
	case ran == Error && t.cutOff != nil: // telemetry calls Esc a failure, for which a hook would have fired
		return Interrupted
	case ran != "":
		return ran
	case t.told[stageUse] != nil && batch.Outcome == "":
		return Unfinished // the transcript will tell
	case batch.Outcome == Error && pre:
		return Denied // had it run, another hook would have fired
	case batch.Outcome == Error:
		return Invalid
	case batch.Outcome != "":
		return batch.Outcome
	case t.cutOff != nil && asked:
		return Denied
	case t.cutOff != nil:
		return Interrupted
	}
	return Unfinished
}

// date sets the times. The hooks' are the closer to the run, if they fit the transcript's.
func (t *tool) date() {
	use, result := t.time(stageUse), t.time(stageResult)
	start, end := t.time(stagePre), cmp.Or(t.time(stagePost), t.time(stageRan))
	if result != 0 && (end == 0 || end < use-hookSlack || end > result+hookSlack) {
		end = result
	}
	if end = cmp.Or(end, t.time(stageBatch), t.time(stageDecision)); end == 0 && t.cutOff != nil {
		end = t.cutOff.Time
	}
	if use != 0 && (start < use-hookSlack || result != 0 && start > result+hookSlack) {
		start = use
	}
	if t.told[stageUse] != nil {
		t.seq = t.told[stageUse].Seq
		start = max(start, use) // so that it stays after the words that announce it
	} else if o := t.first(stagePre, stageDecision, stagePost, stageRan, stageBatch); o != nil {
		t.promptID = o.PromptID
	}
	t.start = cmp.Or(start, max(end-instant(t.Duration), 1))
	t.Start = t.start.time()
	if t.Outcome == Unfinished {
		return
	}
	t.End = max(end, t.start).time()
	if t.Duration == 0 && t.Outcome != Denied && t.Outcome != Invalid {
		t.Duration = t.End.Sub(t.Start)
	}
}

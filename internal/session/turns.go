package session

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A step is a Step in the making.
type step struct {
	Step
	time     instant
	seq      int64
	agentID  string
	promptID string
	sources  Sources
}

func (k StepKind) beginsTurn() bool {
	return k == StepPrompt || k == StepCommand || k == StepShell || k == StepNotification
}

func newStep(o *Observation) *step {
	p := o.Step
	return &step{
		Step: Step{Kind: p.Kind, Time: o.Time.time(), Text: p.Text, Cut: p.Cut, Entry: o.Entry, CallID: p.CallID, Before: p.Before, After: p.After},
		time: o.Time, seq: o.Seq, agentID: o.AgentID, promptID: o.PromptID, sources: o.Source,
	}
}

// likeness is what a step has in common with another witness's account of it.
type likeness struct {
	kind                    StepKind
	agentID, promptID, text string
}

// likenesses returns the keys by which to pair a step, the strictest first; zero for none.
func (s *step) likenesses() [3]likeness {
	text := untouched(s.Text)
	switch {
	case s.Kind.beginsTurn() && s.promptID != "":
		return [3]likeness{{StepPrompt, s.agentID, s.promptID, text}, {StepPrompt, s.agentID, s.promptID, "\x00"}, {StepPrompt, s.agentID, "", text}}
	case s.Kind.beginsTurn():
		return [3]likeness{2: {StepPrompt, s.agentID, "", text}}
	case s.Kind == StepCompaction:
		return [3]likeness{2: {kind: s.Kind}}
	}
	return [3]likeness{2: {s.Kind, s.agentID, "", text}}
}

// mergeSteps takes the transcript's steps, and those of the hooks that it lacks. Telemetry
// has too little to pair by, and stands in only where there is neither.
func (f *fold) mergeSteps() {
	var hooked []*step
	for _, o := range f.own {
		switch {
		case o.Step == nil:
		case o.Source == Hooks:
			hooked = append(hooked, newStep(o))
		case o.Source == Transcript || !f.b.sources.Has(Transcript|Hooks):
			f.steps = append(f.steps, newStep(o))
		}
	}
	for pass := range 3 {
		hooked = pair(f.steps, hooked, pass)
	}
	f.steps = append(f.steps, hooked...)
	slices.SortStableFunc(f.steps, func(a, b *step) int { return cmp.Compare(a.time, b.time) })
}

// pair marks the steps that a hook also tells, and returns the hooks' that are left. Of
// steps that are alike it pairs the latest, as the earliest may predate the hooks.
func pair(steps, hooked []*step, pass int) []*step {
	if len(hooked) == 0 {
		return nil
	}
	alike := map[likeness][]*step{}
	for _, s := range hooked {
		if key := s.likenesses()[pass]; key.kind != "" {
			alike[key] = append(alike[key], s)
		}
	}
	spare := map[likeness]int{} // how many more of a likeness the transcript has
	for _, s := range steps {
		if key := s.likenesses()[pass]; !s.sources.Has(Hooks) && alike[key] != nil {
			spare[key]++
		}
	}
	for _, s := range steps {
		key := s.likenesses()[pass]
		if s.sources.Has(Hooks) || len(alike[key]) == 0 {
			continue
		}
		if spare[key]--; spare[key] < len(alike[key]) {
			s.sources |= Hooks
			alike[key][0].sources |= Transcript
			alike[key] = alike[key][1:]
		}
	}
	return slices.DeleteFunc(hooked, func(s *step) bool { return s.sources.Has(Transcript) })
}

// turnOf returns the number of the turn of something in the main thread. promptID is
// for what the transcript does not date: its own are rewritten by forks, and reused.
func (f *fold) turnOf(t instant, promptID string) int {
	if n := f.prompt[promptID]; n != 0 {
		return n
	}
	return sort.Search(len(f.turns), func(i int) bool { return f.turns[i].time > t })
}

// makeTurns divides the main thread into turns, and those into sittings.
func (f *fold) makeTurns() {
	f.prompt = map[string]int{}
	for _, s := range f.steps {
		if !s.Kind.beginsTurn() || s.agentID != "" {
			continue
		}
		f.turns = append(f.turns, s)
		s.Turn = len(f.turns)
		if s.promptID != "" && f.prompt[s.promptID] == 0 {
			f.prompt[s.promptID] = s.Turn
		}
		f.s.Turns = append(f.s.Turns, Turn{
			Number: s.Turn, PromptID: s.promptID, Kind: s.Kind, Text: s.Text, Entry: s.Entry,
			Start: s.Time, End: s.Time, Sources: s.sources,
		})
	}
	f.findEnding()
	f.makeSittings()
	f.placeInTurns()
}

// makeSittings begins a sitting at each turn before which a process ended or resumed.
func (f *fold) makeSittings() {
	begins := map[int]instant{} // by the index of its first turn
	for _, o := range f.totals {
		if i := f.turnOf(o.Time, ""); i < len(f.turns) {
			begins[i] = f.turns[i].time
		}
	}
	for _, o := range f.marks[markResume] {
		begins[f.turnOf(o.Time, "")] = o.Time
	}
	f.s.Sittings = []Sitting{{Start: f.s.Start, End: f.s.Start}}
	for i := range f.s.Turns {
		if start := begins[i]; start != 0 && i > 0 {
			f.s.Sittings = append(f.s.Sittings, Sitting{Start: start.time(), End: start.time()})
			f.steps = append(f.steps, &step{Step: Step{Kind: StepResume, Time: start.time(), Turn: i + 1, Entry: NoEntry}, time: start, seq: -1})
		}
		f.s.Turns[i].Sitting = len(f.s.Sittings) - 1
	}
}

// placeInTurns gives a turn to all that the main thread did, and an end to each turn.
func (f *fold) placeInTurns() {
	turns := append([]Turn{{}}, f.s.Turns...) // by number; the first takes what precedes them all
	for _, c := range f.calls {
		c.Turn = f.turnOf(c.start, "")
		if t := &turns[c.Turn]; c.AgentID == "" && c.Purpose != PurposeSide {
			t.End, t.Done = later(t.End, c.End), c.StopReason == "end_turn"
		}
	}
	for _, call := range f.tools {
		call.Turn = f.turnOf(call.start, call.promptID)
		if t := &turns[call.Turn]; call.AgentID == "" {
			t.End = later(t.End, later(call.Start, call.End))
		}
	}
	answered := map[int]bool{}
	f.steps = slices.DeleteFunc(f.steps, func(s *step) bool {
		if s.sources != Hooks {
			s.promptID = ""
		}
		s.Turn = cmp.Or(s.Turn, f.turnOf(s.time, s.promptID))
		t := &turns[s.Turn]
		if s.agentID != "" || s.Kind == StepResume {
			return false
		}
		// A hook's account of a turn's end can be worded otherwise than the transcript's.
		if s.sources == Hooks && !s.Kind.beginsTurn() && s.Kind != StepCompaction && answered[s.Turn] {
			return true
		}
		ends := s.Kind == StepAPIError || s.Kind == StepInterrupt || s.Kind == StepOutput && t.Kind == StepCommand
		t.End, t.Failed, t.Done = later(t.End, s.Time), t.Failed || s.Kind == StepAPIError, t.Done || ends
		answered[s.Turn] = answered[s.Turn] || s.sources.Has(Transcript) && (ends || t.Done && s.Kind == StepAnswer)
		return false
	})
	for _, o := range f.marks[markStop] {
		if t := &turns[f.turnOf(o.Time, o.PromptID)]; o.AgentID == "" {
			if t.Done = true; !t.Sources.Has(Transcript) {
				t.End = later(t.End, o.Time.time())
			}
		}
	}
	copy(f.s.Turns, turns[1:])
	for i := range f.s.Turns {
		t := &f.s.Turns[i]
		t.Done = t.Done || t.Number < len(f.s.Turns) || f.ending.ended
		f.extendSitting(t.Number, t.End)
	}
	last := &f.s.Sittings[len(f.s.Sittings)-1]
	last.End = later(last.End, f.s.Last)
}

func (f *fold) extendSitting(turn int, end time.Time) {
	sitting := &f.s.Sittings[0]
	if turn > 0 {
		sitting = &f.s.Sittings[f.s.Turns[turn-1].Sitting]
	}
	sitting.End = later(sitting.End, end)
}

// makeThreads lists the calls, and lays out the conversation of the main thread and of each agent.
func (f *fold) makeThreads() {
	rows := f.steps
	f.s.Calls, f.s.Tools = make([]ModelCall, len(f.calls)), make([]ToolCall, len(f.tools))
	for i, c := range f.calls {
		f.s.Calls[i] = c.ModelCall
	}
	for i, t := range f.tools {
		f.s.Tools[i] = t.ToolCall
		rows = append(rows, &step{
			Step: Step{Kind: StepTool, Time: t.Start, Turn: t.Turn, Index: i, Entry: t.InputEntry, CallID: t.CallID},
			time: t.start, seq: t.seq, agentID: t.AgentID,
		})
	}
	for i, a := range f.s.Agents {
		if f.agents[a.ID].tool == nil {
			rows = append(rows, &step{
				Step: Step{Kind: StepAgent, Time: a.Start, Turn: a.Turn, Index: i, Entry: NoEntry},
				time: instantOf(a.Start), agentID: a.ParentID,
			})
		}
	}
	slices.SortStableFunc(rows, func(a, b *step) int {
		return cmp.Or(cmp.Compare(a.Turn, b.Turn), cmp.Compare(a.time, b.time), cmp.Compare(a.seq, b.seq))
	})
	for _, row := range rows {
		thread := &f.s.Steps
		if row.agentID != "" {
			thread = &f.s.Agents[f.agents[row.agentID].index].Steps
		}
		*thread = append(*thread, row.Step)
	}
}

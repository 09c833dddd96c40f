package redact

import (
	"hash/maphash"
	"strings"
	"sync"

	"github.com/otelcol-claude/otelcol-claude/internal/redact/internal/detect"
)

// memory is what earlier records of a run have shown. It is never written anywhere.
type memory struct {
	sync.Mutex
	secrets detect.Known
	// calls holds the tool calls that read a credential file, whose results name no path.
	calls recent[detect.File]
	// made holds the fingerprints of the markers made here, and foreign the kinds of the others, by fingerprint.
	made       recent[bool]
	foreign    recent[string]
	hasForeign bool
}

// uncover learns the secrets that an earlier redactor with the same key has removed, such as
// the hook, which sees one event at a time. It notes the fingerprints of the markers in a
// text, and remembers any word that has one of them.
func (p *pass) uncover(s string) {
	m := p.memory
	for kind, fingerprint := range detect.Markers(s) {
		if !m.made.get(fingerprint) && m.foreign.get(fingerprint) == "" {
			m.foreign.put(fingerprint, strings.Clone(kind))
			m.hasForeign, p.learned = true, true
		}
	}
	if !m.hasForeign {
		return
	}
	for word := range detect.Candidates(s) {
		if kind := m.foreign.get(p.fingerprint(word)); kind != "" {
			p.learned = m.secrets.Add(detect.Span{Kind: kind, Value: word}) || p.learned
		}
	}
}

// memories holds the memories of the runs that were last active.
type memories struct {
	mu   sync.Mutex
	runs recent[*memory]
}

func (m *memories) of(run string) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := m.runs.get(run)
	if found == nil {
		found = new(memory)
	}
	m.runs.put(run, found)
	return found
}

// generation is how many entries a recent is sure to hold. It never holds twice as many.
const generation = 1024

var seed = maphash.MakeSeed()

// recent is a map that forgets what was put longest ago. It keeps only a hash of each key,
// whose length a sender chooses.
type recent[V any] struct{ young, old map[uint64]V }

func (r *recent[V]) get(key string) V {
	hash := maphash.String(seed, key)
	if v, ok := r.young[hash]; ok {
		return v
	}
	return r.old[hash]
}

func (r *recent[V]) put(key string, v V) {
	if r.young == nil || len(r.young) == generation {
		r.young, r.old = map[uint64]V{}, r.young
	}
	r.young[maphash.String(seed, key)] = v
}

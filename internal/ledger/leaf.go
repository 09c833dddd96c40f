package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// Hash is a SHA-256 digest.
type Hash = tlog.Hash

const (
	formatVersion = 1
	leafSize      = 147
)

// SaltSize is the length of every salt.
const SaltSize = 16

// Kind says what an entry records. No sender can choose it.
type Kind uint8

// The kinds of entry.
const (
	KindEvent  Kind = 1 + iota // something that a sender reported
	KindErase                  // the erasure of earlier content of the same run
	KindKey                    // a change of signing key
	KindAction                 // something that a person did to the ledger
)

func (k Kind) String() string {
	switch k {
	case KindEvent:
		return "event"
	case KindErase:
		return "erase"
	case KindKey:
		return "key"
	case KindAction:
		return "action"
	}
	return fmt.Sprintf("kind %d", uint8(k))
}

// Encoding says how to read an entry's payload.
type Encoding uint8

// The encodings.
const (
	EncodingSpan Encoding = 1 + iota // OTLP TracesData with one span
	EncodingLog                      // OTLP LogsData with one log record
	EncodingJSON
	EncodingNote // a C2SP signed note
)

// Leaf is what the tree commits to for one entry. It holds no content, so it outlives erasure.
type Leaf struct {
	Kind     Kind
	Encoding Encoding
	Run      Hash  // RunHash of the run's id, or one of the ledger's own chains
	Position int64 // in the run, from 0
	Previous Hash  // leaf hash of the run's previous entry; zero for its first
	Time     time.Time
	Detail   [32]byte // an event's duplicate key, or an erase entry's Extent
	Content  Hash     // SHA-256(salt ‖ payload)
}

// RunHash returns the hash under which leaves name a run.
func RunHash(id string) Hash { return sha256.Sum256([]byte(id)) }

// Marshal returns the bytes that are stored and hashed.
func (l Leaf) Marshal() []byte {
	b := append(make([]byte, 0, leafSize), formatVersion, byte(l.Kind), byte(l.Encoding))
	b = append(b, l.Run[:]...)
	b = binary.BigEndian.AppendUint64(b, uint64(l.Position))
	b = append(b, l.Previous[:]...)
	b = binary.BigEndian.AppendUint64(b, uint64(l.Time.UnixNano()))
	b = append(b, l.Detail[:]...)
	return append(b, l.Content[:]...)
}

// errNewerFormat is no sign of tampering if the leaf turns out to be signed.
var errNewerFormat = errors.New("written in a newer format than this program knows")

// ParseLeaf is the inverse of Leaf.Marshal.
func ParseLeaf(b []byte) (Leaf, error) {
	if len(b) > 0 && b[0] > formatVersion {
		return Leaf{}, errNewerFormat
	}
	if len(b) != leafSize || b[0] != formatVersion {
		return Leaf{}, fmt.Errorf("not a leaf of format %d", formatVersion)
	}
	l := Leaf{
		Kind:     Kind(b[1]),
		Encoding: Encoding(b[2]),
		Run:      Hash(b[3:35]),
		Position: int64(binary.BigEndian.Uint64(b[35:43])),
		Previous: Hash(b[43:75]),
		Time:     time.Unix(0, int64(binary.BigEndian.Uint64(b[75:83]))).UTC(),
		Detail:   [32]byte(b[83:115]),
		Content:  Hash(b[115:]),
	}
	if l.Kind < KindEvent || l.Kind > KindAction {
		return Leaf{}, fmt.Errorf("unknown %s", l.Kind)
	}
	return l, nil
}

// Holds reports whether salt and payload are the content that the leaf commits to.
func (l Leaf) Holds(salt, payload []byte) bool {
	// With a salt of any length, bytes could be moved from the payload into it.
	return len(salt) == SaltSize && contentHash(salt, payload) == l.Content
}

func contentHash(salt, payload []byte) (sum Hash) {
	h := sha256.New()
	h.Write(salt)
	h.Write(payload)
	h.Sum(sum[:0])
	return sum
}

// Extent is what an erase entry erases: the content of its run's events at positions
// From up to but not including To. From then on the run refuses events dated before
// Barrier, in Unix nanoseconds. It is part of the leaf, so it is known from leaves alone.
type Extent struct{ From, To, Barrier int64 }

// Extent returns the extent of an erase entry.
func (l Leaf) Extent() Extent {
	field := func(i int) int64 { return int64(binary.BigEndian.Uint64(l.Detail[8*i:])) }
	return Extent{From: field(0), To: field(1), Barrier: field(2)}
}

// Covers reports whether the extent includes a position.
func (e Extent) Covers(position int64) bool { return e.From <= position && position < e.To }

func (e Extent) detail() (d [32]byte) {
	for i, field := range []int64{e.From, e.To, e.Barrier} {
		binary.BigEndian.PutUint64(d[8*i:], uint64(field))
	}
	return d
}

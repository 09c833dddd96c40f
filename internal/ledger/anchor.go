package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/otelcol-claude/otelcol-claude/internal/home"
)

// anchor is a checkpoint held outside the database. A head that does not extend it
// has been rolled back or rewritten, however well it is signed.
type anchor struct {
	Checkpoint
	name      string // as findings call it
	outside   bool   // not from the home
	malformed error
}

const lastSeen = "the last head that this collector saw"

// check compares the anchor with a signed head. root is the root of the head's tree at
// the anchor's size.
func (a anchor) check(keys Keys, head Checkpoint, root Hash) (f Finding, ok bool) {
	switch {
	case a.malformed != nil:
		return ledgerFinding(BadCheckpoint, "%s cannot be read: %v", a.name, a.malformed), false
	case !keys.Signed(a.Checkpoint):
		return ledgerFinding(BadCheckpoint, "%s is not signed by a key of this ledger", a.name), false
	case a.Size > head.Size:
		return rolledBack(head, a), false
	case a.Root != root:
		return ledgerFinding(Forked, "the first %d entries are not the ones in %s", a.Size, a.name), false
	}
	return Finding{}, true
}

func rolledBack(head Checkpoint, a anchor) Finding {
	return ledgerFinding(RolledBack, "the database has %d entries, but %s has %d", head.Size, a.name, a.Size)
}

// trust is what a verdict rests on: all that is read from outside the database.
type trust struct {
	keys    Keys
	anchors []anchor
}

// readTrust reads the public key and the checkpoints afresh. Call it before reading the
// database, or a checkpoint written in between would look like a rollback.
func (l *Ledger) readTrust() (trust, error) {
	path := l.set.PublicKeyFile
	text, err := home.ReadText(path)
	if err != nil {
		return trust{}, fmt.Errorf("read the public key: %w", err)
	}
	var t trust
	if t.keys, err = NewKeys(text); err != nil {
		return trust{}, fmt.Errorf("read %s: %w", path, err)
	}
	local := l.set.Home.Path(home.Checkpoint)
	switch a, err := readAnchor(local); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return trust{}, err
	case a.malformed == nil && a.Origin != t.keys.Origin() && path != l.set.Home.Path(home.PublicKey):
		// The home has a ledger of its own, and someone else's is being checked.
	default:
		t.anchors = append(t.anchors, a)
	}
	for _, path := range l.set.CheckpointFiles {
		a, err := readAnchor(path)
		if err != nil {
			return trust{}, err
		}
		a.outside = !sameFile(path, local)
		t.anchors = append(t.anchors, a)
	}
	return t, nil
}

func readAnchor(path string) (anchor, error) {
	text, err := home.ReadText(path)
	if err != nil {
		return anchor{}, fmt.Errorf("read the checkpoint: %w", err)
	}
	a := anchor{name: "the checkpoint in " + path}
	a.Checkpoint, a.malformed = ParseCheckpoint([]byte(text + "\n"))
	return a, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

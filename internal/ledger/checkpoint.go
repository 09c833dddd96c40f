package ledger

import (
	"errors"
	"fmt"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// maxSize keeps sizes far from 2^62, past which tlog's arithmetic does not end.
const maxSize = 1 << 48

// Checkpoint is a signed tree head (c2sp.org/tlog-checkpoint).
type Checkpoint struct {
	Origin string
	Size   int64
	Root   Hash
	Signed []byte // the note, with its signatures
}

// ParseCheckpoint reads what a checkpoint claims. It checks no signature: Keys does.
func ParseCheckpoint(signed []byte) (Checkpoint, error) {
	text, err := noteText(signed)
	if err != nil {
		return Checkpoint{}, err
	}
	var c log.Checkpoint
	if _, err := c.Unmarshal([]byte(text)); err != nil {
		return Checkpoint{}, err
	}
	if len(c.Hash) != tlog.HashSize || c.Size > maxSize {
		return Checkpoint{}, errors.New("invalid checkpoint: impossible size or root")
	}
	return Checkpoint{Origin: c.Origin, Size: int64(c.Size), Root: Hash(c.Hash), Signed: signed}, nil
}

// noteText returns the text of a well-formed note, whoever signed it.
func noteText(signed []byte) (string, error) {
	_, err := note.Open(signed, nil)
	if unverified, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return unverified.Note.Text, nil
	}
	return "", fmt.Errorf("not a signed note: %w", err)
}

// signCheckpoint signs a tree's head. The key's name is the ledger's origin.
func signCheckpoint(t *tree, signer note.Signer) (Checkpoint, error) {
	root := t.root()
	text := log.Checkpoint{Origin: signer.Name(), Size: uint64(t.Size), Hash: root[:]}.Marshal()
	signed, err := note.Sign(&note.Note{Text: string(text)}, signer)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("sign checkpoint %d: %w", t.Size, err)
	}
	return Checkpoint{Origin: signer.Name(), Size: t.Size, Root: root, Signed: signed}, nil
}

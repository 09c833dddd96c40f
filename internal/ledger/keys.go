package ledger

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// Keys is a ledger's public keys as note verifier keys: the trusted first one, then
// each that its predecessor handed over to in a key entry.
type Keys []string

// NewKeys starts from a ledger's first public key.
func NewKeys(first string) (Keys, error) {
	if _, err := note.NewVerifier(first); err != nil {
		return nil, fmt.Errorf("not a public key: %w", err)
	}
	return Keys{first}, nil
}

// Origin returns the ledger's name, which is also the name of each key.
func (k Keys) Origin() string {
	name, _, _ := strings.Cut(k[0], "+")
	return name
}

// Current returns the key that signs the head.
func (k Keys) Current() string { return k[len(k)-1] }

// SignedHead reports whether the current key signed c, as it must the head.
func (k Keys) SignedHead(c Checkpoint) bool { return k[len(k)-1:].Signed(c) }

// Signed reports whether any of the keys signed c.
func (k Keys) Signed(c Checkpoint) bool {
	return c.Origin == k.Origin() && slices.ContainsFunc(k, func(key string) bool { return signedBy(c.Signed, key) })
}

// Stated reports whether signed is exactly this text with the current key's signature and
// no other. Of all byte strings only one passes for each signature.
func (k Keys) Stated(signed []byte, text string) bool {
	signature, ok := strings.CutPrefix(string(signed), text+"\n— "+k.Origin()+" ")
	raw, err := base64.StdEncoding.DecodeString(signature)
	return ok && err == nil && signature == base64.StdEncoding.EncodeToString(raw)+"\n" && signedBy(signed, k.Current())
}

func signedBy(signed []byte, key string) bool {
	verifier, err := note.NewVerifier(key)
	if err == nil {
		_, err = note.Open(signed, note.VerifierList(verifier))
	}
	return err == nil
}

// handover is the text of a key entry's note, which the old and the new key both sign.
// It names the entry's own index, so it is good for one place in one ledger. Its first
// line has spaces, which no origin has, so it cannot be taken for a checkpoint.
func handover(origin string, index int64, next string) string {
	return fmt.Sprintf("otelcol-claude key handover v1\n%s\n%d\n%s\n", origin, index, next)
}

// Follow returns the keys after the key entry with this index and payload.
func (k Keys) Follow(index int64, payload []byte) (Keys, error) {
	text, err := noteText(payload)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(text, "\n")
	next := lines[len(lines)-2] // a note's text ends with a newline
	if text != handover(k.Origin(), index, next) || !strings.HasPrefix(next, k.Origin()+"+") {
		return nil, errors.New("not a handover of this ledger at this index")
	}
	if !signedBy(payload, k.Current()) || !signedBy(payload, next) {
		return nil, errors.New("not signed by both the old key and the new")
	}
	return append(slices.Clip(k), next), nil
}

func (k Keys) startWith(trusted Keys) bool { return len(k) > 0 && k[0] == trusted[0] }

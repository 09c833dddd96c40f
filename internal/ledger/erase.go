package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Erasure is an order to erase, and the payload of the erase entry that records it.
type Erasure struct {
	Run string `json:"run_id"`
	// From and To select the events at positions From <= p < To. If both are zero, the
	// whole run is erased, and from then on it refuses events dated before the erasure.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Barrier, for part of a run, makes it refuse events dated before then.
	Barrier time.Time `json:"barrier,omitzero"`
	By      string    `json:"by"`
	Reason  string    `json:"reason"`
	// HoldsSeen is the length of HoldChain when the caller found that no hold forbids this.
	HoldsSeen int64 `json:"-"`
}

// ErrNothingToErase says that an erasure selects no event that still has content.
var ErrNothingToErase = errors.New("nothing to erase")

// ErrHoldsChanged says that a hold was placed or released after an erasure was decided on.
var ErrHoldsChanged = errors.New("the legal holds have just changed: try again")

// Erase appends an erase entry and deletes the content that it covers, in one
// transaction. It returns the entry's index and the indexes of the events erased.
// Content that is not as signed is refused with a Damage: erasing it would hide the change.
func (w *Writer) Erase(ctx context.Context, order Erasure) (entry int64, erased []int64, err error) {
	err = w.commit(ctx, func(b *batch) error {
		hash := RunHash(order.Run)
		run := b.state.run(hash)
		if run.Length == 0 {
			return refusal{ErrRunNotFound}
		}
		if b.state.run(HoldChain).Length != order.HoldsSeen {
			return refusal{ErrHoldsChanged}
		}
		if order.From == 0 && order.To == 0 {
			order.To, order.Barrier = run.Length, b.now
		}
		if order.From < 0 || order.From >= order.To || order.To > run.Length {
			return refusal{fmt.Errorf("%w: the run has positions 0 to %d", ErrNothingToErase, run.Length-1)}
		}
		err := b.view.Walk(b.ctx, hash, order.From, order.To, func(e Entry) error {
			if e.Erasable() {
				erased = append(erased, e.Index)
			}
			return nil
		})
		if err != nil {
			return refusal{err}
		} else if erased == nil {
			return refusal{ErrNothingToErase}
		}
		if entry, err = b.addErasure(order); err != nil {
			return err
		}
		b.change.Erase = erased
		return nil
	})
	if err != nil {
		return 0, nil, err
	}
	return entry, erased, nil
}

func (b *batch) addErasure(e Erasure) (index int64, err error) {
	extent := Extent{From: e.From, To: e.To}
	if !e.Barrier.IsZero() {
		extent.Barrier = e.Barrier.UnixNano()
	}
	payload, err := json.Marshal(e)
	if err != nil {
		return 0, refusal{err}
	}
	return b.add(seal(Leaf{Kind: KindErase, Encoding: EncodingJSON, Run: RunHash(e.Run), Detail: extent.detail()}, e.Run, payload)), nil
}

// Inherit repeats an earlier ledger's erasures as erase entries that cover nothing, so that
// their barriers hold here too.
func (w *Writer) Inherit(ctx context.Context, erasures []Erasure) error {
	return w.commit(ctx, func(b *batch) error {
		for _, e := range erasures {
			e.From, e.To = 0, 0
			if _, err := b.addErasure(e); err != nil {
				return err
			}
		}
		return nil
	})
}

// Readable reports whether the entry is an intact event that still has its content.
func (e Entry) Readable() bool { return e.Kind == KindEvent && e.Status == StatusVerified }

// Erasable reports whether the database holds an event's content as it was signed.
func (e Entry) Erasable() bool { return e.Readable() || e.Restored }

// Scrub removes what the database's own files still hold of erased content.
func (l *Ledger) Scrub(ctx context.Context) error { return l.set.Store.Scrub(ctx) }

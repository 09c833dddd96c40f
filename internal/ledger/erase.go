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
}

// ErrNothingToErase says that an erasure selects no event that still has content.
var ErrNothingToErase = errors.New("nothing to erase")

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
		if order.From == 0 && order.To == 0 {
			order.To, order.Barrier = run.Length, b.now
		}
		if order.From < 0 || order.From >= order.To || order.To > run.Length {
			return refusal{fmt.Errorf("%w: the run has positions 0 to %d", ErrNothingToErase, run.Length-1)}
		}
		extent := Extent{From: order.From, To: order.To}
		if !order.Barrier.IsZero() {
			extent.Barrier = order.Barrier.UnixNano()
		}
		if erased, err = b.erasable(order.Run, extent); err != nil {
			return err
		}
		payload, err := json.Marshal(order)
		if err != nil {
			return refusal{err}
		}
		entry = b.add(seal(Leaf{Kind: KindErase, Encoding: EncodingJSON, Run: hash, Detail: extent.detail()}, order.Run, payload))
		b.change.Erase = erased
		return nil
	})
	if err != nil {
		return 0, nil, err
	}
	return entry, erased, nil
}

// erasable returns the indexes of the events in an extent that are intact and not yet erased.
func (b *batch) erasable(id string, extent Extent) (erasable []int64, err error) {
	indexes, err := b.view.Indexes(b.ctx, RunHash(id))
	if err != nil {
		return nil, err
	}
	if int64(len(indexes)) != b.state.run(RunHash(id)).Length {
		return nil, Damage{ledgerFinding(RootMismatch, "run %+q lacks entries that were signed", id)}
	}
	var found findings
	err = b.view.Entries(b.ctx, indexes[extent.From:extent.To], func(e Entry) error {
		switch {
		case e.Status == StatusUnproved:
			return b.view.tileDamage(e.Index / tileWidth)
		case e.Status == StatusContentMissing:
			found.add(contentMissing(e.Index, e.Leaf))
		case e.Status == StatusContentChanged:
			found.add(contentChanged(e.Index, e.Leaf))
		case e.Status == StatusVerified && e.Kind == KindEvent:
			erasable = append(erasable, e.Index)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case found != nil:
		found.name(b.ctx, b.view.db)
		return nil, refusal{Damage(found)}
	case erasable == nil:
		return nil, refusal{ErrNothingToErase}
	}
	return erasable, nil
}

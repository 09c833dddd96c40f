package ledger

import "context"

// Reindex rebuilds the hints from the proved leaves, in one transaction. runID must
// return the id of an event's run, given the entry with its content, or "" if it cannot.
func (w *Writer) Reindex(ctx context.Context, runID func(Entry) string) error {
	return w.commit(ctx, func(b *batch) error {
		b.change.DropHints = true
		var firsts []int64
		for index := range b.state.Tree.Size {
			leaf, proved, err := b.view.leaf(b.ctx, index)
			if err != nil {
				return err
			}
			if !proved {
				return b.view.tileDamage(index / tileWidth)
			}
			b.change.Hints = append(b.change.Hints, hintFor(index, leaf))
			if leaf.Position == 0 {
				firsts = append(firsts, index)
			}
		}
		return b.view.Entries(b.ctx, firsts, func(e Entry) error {
			if id := runID(e); RunHash(id) == e.Run {
				b.change.Names = append(b.change.Names, RunName{tagOf(e.Run), id})
			}
			return nil
		})
	})
}

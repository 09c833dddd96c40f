package ledger

import "testing"

// SnapshotAlways makes even a small ledger save its snapshot, for the length of a test.
func SnapshotAlways(t *testing.T) {
	floor := snapshotFloor
	snapshotFloor = 1
	t.Cleanup(func() { snapshotFloor = floor })
}

const SnapshotFile = snapshotFile

func TagOf(h [32]byte) int64 { return int64(tagOf(h)) }

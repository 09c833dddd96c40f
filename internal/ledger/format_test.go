package ledger

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func TestTreeAgreesWithRFC6962Vectors(t *testing.T) {
	var tr tree
	for size, want := range testonly.RootHashes() {
		assert.Equal(t, Hash(want), tr.root(), "size %d", size)
		if size < len(testonly.LeafInputs()) {
			tr.add(tlog.RecordHash(testonly.LeafInputs()[size]))
		}
	}
}

func asBytes(hashes []Hash) (out [][]byte) {
	for _, h := range hashes {
		out = append(out, h[:])
	}
	return out
}

// Every size up to a little over two tiles, against a second implementation.
func TestEveryProofOfSmallTrees(t *testing.T) {
	var tr tree
	var leaves []Hash
	other := testonly.New(rfc6962.DefaultHasher)
	tileOf := func(n int64) []Hash { return leaves[n*tileWidth : min(tr.Size, (n+1)*tileWidth)] }
	for size := int64(1); size <= 2*tileWidth+5; size++ {
		data := fmt.Append(nil, size)
		leaves = append(leaves, tlog.RecordHash(data))
		tr.add(leaves[size-1])
		other.AppendData(data)
		require.Equal(t, Hash(other.Hash()), tr.root())

		reader := tr.reader(func(n int64) ([]Hash, error) { return tileOf(n), nil })
		for i := range size {
			inclusion, err := tlog.ProveRecord(size, i, reader)
			require.NoError(t, err)
			require.NoError(t, proof.VerifyInclusion(rfc6962.DefaultHasher, uint64(i), uint64(size), leaves[i][:], asBytes(inclusion), other.Hash()))
			growth, err := tlog.ProveTree(size, i+1, reader)
			require.NoError(t, err)
			require.NoError(t, proof.VerifyConsistency(rfc6962.DefaultHasher, uint64(i+1), uint64(size), asBytes(growth), other.HashAt(uint64(i+1)), other.Hash()))

			tile := slices.Clone(tileOf(i / tileWidth))
			require.True(t, tr.holdsTile(i/tileWidth, tile))
			require.False(t, tr.holdsTile(i/tileWidth, tile[1:]))
			tile[i%tileWidth][0] ^= 1
			require.False(t, tr.holdsTile(i/tileWidth, tile), "leaf %d of %d changed", i, size)
		}
	}
}

func TestContentCannotMoveIntoTheSalt(t *testing.T) {
	e := seal(Leaf{}, "", []byte("rm -rf /; ls"))
	assert.True(t, e.leaf.Holds(e.salt, e.payload))
	assert.False(t, e.leaf.Holds(slices.Concat(e.salt, e.payload[:10]), e.payload[10:]))
}

func FuzzParseLeaf(f *testing.F) {
	f.Add(Leaf{Kind: KindErase, Encoding: EncodingJSON, Position: 7, Time: time.Unix(1, 2), Detail: Extent{1, 2, 3}.detail()}.Marshal())
	f.Add([]byte{2})
	f.Fuzz(func(t *testing.T, b []byte) {
		if leaf, err := ParseLeaf(b); err == nil {
			require.Equal(t, b, leaf.Marshal())
		}
	})
}

func testKey(t testing.TB) (note.Signer, Keys) {
	private, public, err := note.GenerateKey(rand.Reader, "example")
	require.NoError(t, err)
	signer, err := note.NewSigner(private)
	require.NoError(t, err)
	return signer, Keys{public}
}

func TestImpossibleCheckpointsAreRefused(t *testing.T) {
	signer, _ := testKey(t)
	for _, text := range []string{"example\n1\nAAAA\n", "example\n4611686018427387905\n" + Hash{}.String() + "\n", "example\n-1\n" + Hash{}.String() + "\n"} {
		signed, err := note.Sign(&note.Note{Text: text}, signer)
		require.NoError(t, err)
		_, err = ParseCheckpoint(signed)
		assert.Error(t, err, text)
	}
}

func FuzzParseCheckpoint(f *testing.F) {
	signer, keys := testKey(f)
	genuine, err := signCheckpoint(&tree{}, signer)
	require.NoError(f, err)
	f.Add(genuine.Signed)
	f.Fuzz(func(t *testing.T, b []byte) {
		_, err := keys.Follow(0, b)
		require.Error(t, err)
		if c, err := ParseCheckpoint(b); err == nil && keys.Signed(c) {
			require.Equal(t, []any{genuine.Size, genuine.Root}, []any{c.Size, c.Root})
		}
	})
}

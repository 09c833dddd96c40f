package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASummarySaysHowMuchIsCovered(t *testing.T) {
	for want, of := range map[string][2]int64{
		"the empty ledger": {0, 0}, "no entry yet": {0, 1}, "the only entry": {1, 1},
		"the first entry": {1, 9}, "the first 8 entries": {8, 9}, "all 9 entries": {9, 9},
	} {
		assert.Equal(t, want, portion(of[0], of[1]))
	}
}

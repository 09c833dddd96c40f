package cli

import (
	"math"
	"runtime/metrics"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapHasRoomOnlyWhileBusyAndSmall(t *testing.T) {
	percent := func() int {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(samples)
		return int(samples[0].Value.Uint64())
	}
	p := heapPacer{limit: math.MaxInt64}
	defer p.setRoomy(false)

	p.look(busyBytes, 1<<20)
	assert.Equal(t, roomyPercent, percent(), "busy and small")
	p.look(2*busyBytes, littleAlive)
	assert.Equal(t, 100, percent(), "busy and large")
	for range idleLooks - 1 {
		p.look(2*busyBytes, 1<<20)
	}
	assert.Equal(t, roomyPercent, percent(), "a short pause")
	p.look(2*busyBytes, 1<<20)
	assert.Equal(t, 100, percent(), "idle")
}

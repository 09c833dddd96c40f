package admissionextension

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestSlowCallsHoldUpOnlyOneAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := newGate(), time.Now()
		var inside, cancelled atomic.Int64
		const stalled = 10 * turns
		for range stalled {
			go func() {
				ended := make(chan struct{})
				leave := g.enter(func() { close(ended) })
				assert.LessOrEqual(t, inside.Add(1), int64(turns+seats))
				<-ended
				time.Sleep(time.Millisecond) // it is not gone at once
				inside.Add(-1)
				cancelled.Add(1)
				leave()
			}()
		}
		synctest.Wait()
		g.enter(func() { t.Error("a quick call was cancelled") })()
		assert.Less(t, time.Since(began), 11*turnLength)

		time.Sleep(2 * turnLength)
		assert.EqualValues(t, stalled-seats, cancelled.Load())
		time.Sleep(seatLength)
		assert.EqualValues(t, stalled, cancelled.Load())
		assert.Zero(t, len(g.turns)+len(g.seats))
	})
}

func TestTheQueueIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, done := newGate(), make(chan struct{})
		for range turns + mostWaiting {
			assert.False(t, g.crowded())
			go func() {
				defer g.enter(func() {})()
				<-done
			}()
			synctest.Wait()
		}
		assert.True(t, g.crowded())
		close(done)
		synctest.Wait()
		assert.False(t, g.crowded())
	})
}

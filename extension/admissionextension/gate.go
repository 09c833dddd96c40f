package admissionextension

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	turns      = 2
	turnLength = 250 * time.Millisecond
	seats      = 3
	seatLength = 30 * time.Second
	// mostWaiting bounds the calls that wait for a turn, each of which may hold a window of bytes.
	mostWaiting = 256
)

// gate bounds how many gRPC messages are being read, or wait for the budget. A message's size is
// not known until it has been read, so each counts as one of the largest. A call first has a short
// turn. One that outlasts it needs a seat, or is cancelled: slow calls hold up only one another.
type gate struct {
	turns, seats chan struct{} // an element for each that is taken
	waiting      atomic.Int64
}

func newGate() *gate {
	return &gate{turns: make(chan struct{}, turns), seats: make(chan struct{}, seats)}
}

func (g *gate) crowded() bool { return g.waiting.Load() >= mostWaiting }

// enter waits for a turn. Even a call that has been cancelled does, since gRPC may still
// decompress what has arrived of it. It keeps its place until leave, which may be called twice.
func (g *gate) enter(cancel func()) (leave func()) {
	g.waiting.Add(1)
	g.turns <- struct{}{}
	g.waiting.Add(-1)
	left := make(chan struct{})
	go g.hold(left, cancel)
	return sync.OnceFunc(func() { close(left) })
}

func (g *gate) hold(left <-chan struct{}, cancel func()) {
	place := g.turns
	defer func() { <-place }()
	if closesWithin(left, turnLength) {
		return
	}
	select {
	case g.seats <- struct{}{}:
		<-place
		if place = g.seats; closesWithin(left, seatLength) {
			return
		}
	default:
	}
	cancel()
	<-left
}

func closesWithin(c <-chan struct{}, d time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(d):
		return false
	}
}

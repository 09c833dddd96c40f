package rig

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Relay passes TCP connections on, as a load balancer or the network to a database would.
type Relay struct {
	Address string

	dead atomic.Pointer[atomic.Bool] // shared by the connections made since the last Mend
	turn atomic.Int64
}

// NewRelay listens on loopback, and gives each connection to the next of the targets that answers.
func NewRelay(t testing.TB, network string, targets ...string) *Relay {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &Relay{Address: l.Addr().String()}
	r.Mend()
	var work sync.WaitGroup
	work.Go(func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			work.Go(func() { r.serve(t, near, network, targets) })
		}
	})
	t.Cleanup(func() {
		_ = l.Close()
		work.Wait()
	})
	return r
}

// Cut makes every connection, open or new, swallow what it is sent and never close.
func (r *Relay) Cut() { r.dead.Load().Store(true) }

// Mend lets new connections work. Those that were cut stay silent.
func (r *Relay) Mend() { r.dead.Store(new(atomic.Bool)) }

func (r *Relay) serve(t testing.TB, near net.Conn, network string, targets []string) {
	defer near.Close()
	first, dead := int(r.turn.Add(1)), r.dead.Load()
	for i := range targets {
		far, err := net.Dial(network, targets[(first+i)%len(targets)])
		if err != nil {
			continue
		}
		defer far.Close()
		ended := make(chan struct{}, 2)
		for _, way := range [][2]net.Conn{{near, far}, {far, near}} {
			go func() {
				if _, _ = io.Copy(lossy{way[0], dead}, way[1]); !dead.Load() {
					ended <- struct{}{}
				}
			}()
		}
		select {
		case <-ended:
		case <-t.Context().Done():
		}
		return
	}
}

type lossy struct {
	io.Writer
	dead *atomic.Bool
}

func (w lossy) Write(p []byte) (int, error) {
	if w.dead.Load() {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

package cli

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// While the process is busy and little is alive, the heap may grow by roomyPercent between
	// collections, though not past roomyLimit. By Go's default a heap of a few megabytes would
	// be collected a hundred times a second.
	roomyPercent = 400
	roomyLimit   = 160 << 20
	littleAlive  = 64 << 20

	// The process is busy from a look that finds busyBytes newly allocated, until idleLooks in a row do not.
	lookEvery = 250 * time.Millisecond
	busyBytes = 16 << 20
	idleLooks = 12
)

// paceHeap trades memory for speed while there is work, and gives the memory back when there
// is none, until ctx ends. Under a cgroup's limit it collects more often rather than pass it.
// It leaves the runtime alone if the user has set it.
func paceHeap(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	p := heapPacer{limit: math.MaxInt64}
	if limit, err := memlimit.FromCgroup(); err == nil { // else there is none, or this is not Linux
		p.limit = int64(limit / 5 * 4) // SQLite's memory is outside the heap
		debug.SetMemoryLimit(p.limit)
	}
	defer p.setRoomy(false)
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	for looks := time.Tick(lookEvery); ; {
		metrics.Read(samples)
		p.look(samples[0].Value.Uint64(), samples[1].Value.Uint64())
		select {
		case <-looks:
		case <-ctx.Done():
			return
		}
	}
}

type heapPacer struct {
	limit     int64  // at all times
	allocated uint64 // at the last look
	quiet     int    // looks since the last that found the process busy
	roomy     bool
}

func (p *heapPacer) look(allocated, alive uint64) {
	if p.quiet++; allocated-p.allocated >= busyBytes {
		p.quiet = 0
	}
	p.allocated = allocated
	p.setRoomy(p.quiet < idleLooks && alive < littleAlive)
	if p.quiet == idleLooks {
		runtime.GC() // what sync.Pool holds outlives one collection
		debug.FreeOSMemory()
	}
}

func (p *heapPacer) setRoomy(roomy bool) {
	switch {
	case roomy == p.roomy:
	case roomy:
		debug.SetMemoryLimit(min(roomyLimit, p.limit))
		debug.SetGCPercent(roomyPercent)
	default:
		debug.SetGCPercent(100)
		debug.SetMemoryLimit(p.limit)
	}
	p.roomy = roomy
}

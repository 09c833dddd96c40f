package browser

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-claude/otelcol-claude/test/rig"
)

// BenchmarkSessionPage asks in turn for the last 250 rows of a session that has no more,
// and of one with 10,000 tool calls. It reports the medians.
func BenchmarkSessionPage(b *testing.B) {
	m := rig.New(b)
	m.Start()
	var paths [2]string
	for i, calls := range []int{249, 10_000} {
		s := newScript(fmt.Sprint("run-", calls), "dev", "shop", tuesday())
		s.prompt("Count")
		for n := range calls {
			s.tool("Bash", object{"command": fmt.Sprint("echo ", n)}, fmt.Sprint(n))
		}
		paths[i] = "/runs/" + s.Run + "?from=last"
		send(m, s.take())
	}
	var took [2][]time.Duration
	for b.Loop() {
		for i, path := range paths {
			began := time.Now()
			status, page := m.Get(path)
			took[i] = append(took[i], time.Since(began))
			require.Equal(b, http.StatusOK, status, page)
		}
	}
	for i, unit := range []string{"short-ms", "long-ms"} {
		slices.Sort(took[i])
		b.ReportMetric(took[i][len(took[i])/2].Seconds()*1000, unit)
	}
}

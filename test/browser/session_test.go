package browser

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-claude/otelcol-claude/test/rig"
)

func TestLiveSessionSurvivesReconnecting(t *testing.T) {
	startChromium(t)
	m := rig.New(t)
	collector := m.Start()
	s := newScript(firstTry, "dev", "shop", time.Now().Add(-time.Minute))
	s.prompt("Count to four")
	_, end := s.begin("Bash", object{"command": "echo 1"})
	send(m, s.take())

	b := logIn(t, m, "UTC")
	b.sees(".session .live", "live")
	b.follow(".session a", "Count to four")
	b.await(`document.querySelector("[data-state=connected]") && (window.samePage = true)`)
	b.click("summary", "unfinished")
	b.sees(".detail", "echo 1")

	end("the first output")
	s.tool("Bash", object{"command": "echo 2"}, "2")
	send(m, s.take())
	b.sees(".what", "echo 2")
	b.sees(".detail", "the first output") // the row that was opened stays open, and has news

	// While the page's collector is down, the same ledger grows at another address.
	collector.Kill()
	b.sees(".offline", "reconnecting")
	elsewhere := *m
	address := rig.FreeAddress(t)
	elsewhere.API = "http://" + address
	elsewhere.Setenv("OTELCOL_CLAUDE_API_ADDR", address)
	collector = elsewhere.Start()
	s.tool("Bash", object{"command": "echo 3"}, "3")
	send(&elsewhere, s.take())
	collector.Stop()
	m.Start()
	b.sees(".what", "echo 3")

	s.tool("Bash", object{"command": "echo 4"}, "4")
	s.answer("Done.")
	s.hook("SessionEnd", object{"reason": "other"})
	send(m, s.take())
	b.await(`!document.querySelector(".tag.live")`)
	assert.Equal(t, []string{"Count to four", "echo 1", "echo 2", "echo 3", "echo 4", "Done."}, b.texts(".said p, .what, .answer"))
	assert.True(t, evaluate[bool](b, `window.samePage === true`), "the page was not loaded again")

	// A log-out elsewhere takes the session off the screen.
	evaluate[bool](b, `fetch("/logout", {method: "POST"}).then(answer => answer.ok)`)
	s.prompt("And five")
	send(m, s.take())
	b.sees("h1", "Log in")
}

func TestLongSessionIsPaged(t *testing.T) {
	m := start(t)
	s := newScript(firstTry, "dev", "shop", tuesday())
	s.prompt("Count")
	var ids []string
	for i := range 600 {
		ids = append(ids, s.tool("Bash", object{"command": fmt.Sprint("echo ", i)}, fmt.Sprint("output ", i)))
	}
	s.hook("SessionEnd", object{"reason": "other"})
	send(m, s.take())

	b := logIn(t, m, "UTC")
	b.follow(".session a", "Count")
	shown := b.texts(".what")
	for range 2 {
		b.follow(".pager a", "Later")
		shown = append(shown, b.texts(".what")...)
	}
	require.Len(t, shown, 600)
	for i, command := range shown {
		require.Equal(t, fmt.Sprint("echo ", i), command)
	}

	b.visit("/runs/" + firstTry + "?at=tool:" + ids[444])
	b.sees(".linked .detail", "output 444")
	assert.Len(t, b.texts(".detail"), 1, "no other row's output was loaded")
	assert.True(t, evaluate[bool](b, `(box => box.top > 0 && box.top < innerHeight)(document.querySelector(".linked").getBoundingClientRect())`))
}

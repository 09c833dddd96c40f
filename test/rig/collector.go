package rig

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// Collector is a running otelcol-claude.
type Collector struct {
	Cmd *exec.Cmd

	m    *Machine
	log  string
	done chan struct{}
}

// Start runs the collector, with any arguments, and returns once it says that it listens.
func (m *Machine) Start(args ...string) *Collector {
	m.T.Helper()
	return m.StartCommand(m.Command("otelcol-claude", args...))
}

// StartCommand is Start for a command that the test has prepared.
func (m *Machine) StartCommand(cmd *exec.Cmd) *Collector {
	m.T.Helper()
	c := &Collector{Cmd: cmd, m: m, log: filepath.Join(m.T.TempDir(), "log"), done: make(chan struct{})}
	log, err := os.Create(c.log)
	require.NoError(m.T, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(m.T, cmd.Start())
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		close(c.done)
	}()
	m.T.Cleanup(func() {
		c.Kill()
		if m.T.Failed() {
			output := c.Log()
			m.T.Logf("the end of the collector's output:\n%s", output[max(0, len(output)-4000):])
		}
	})
	for deadline := time.Now().Add(Patience); !strings.Contains(c.Log(), "otelcol-claude is running"); {
		select {
		case <-c.done:
			m.T.Fatal("the collector ended at its start")
		case <-time.After(10 * time.Millisecond):
			require.False(m.T, time.Now().After(deadline), "the collector did not start")
		}
	}
	return c
}

// Log returns all that the collector has printed.
func (c *Collector) Log() string {
	b, err := os.ReadFile(c.log)
	require.NoError(c.m.T, err)
	return string(b)
}

// Stop shuts the collector down, which must succeed.
func (c *Collector) Stop() {
	c.m.T.Helper()
	require.NoError(c.m.T, c.Cmd.Process.Signal(syscall.SIGTERM))
	select {
	case <-c.done:
		require.Zero(c.m.T, c.Cmd.ProcessState.ExitCode())
	case <-time.After(Patience):
		c.m.T.Fatal("the collector did not stop")
	}
	http.DefaultClient.CloseIdleConnections()
}

// Kill is kill -9. It is safe on a collector that has ended.
func (c *Collector) Kill() {
	_ = c.Cmd.Process.Kill()
	<-c.done
	http.DefaultClient.CloseIdleConnections()
}

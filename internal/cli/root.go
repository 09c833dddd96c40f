// Package cli is the command line of otelcol-claude: the Collector's own commands and ours.
package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/otelcol"
)

// New returns the root command, which runs the collector.
func New(set otelcol.CollectorSettings) *cobra.Command {
	root := newCollectorCommand(set)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", installCommands(root)},
		{"Record:", slices.Concat(importCommands(), flushCommands(), redactCommands(set))},
		{"Ask:", queryCommands()},
		{"Prove:", evidenceCommands()},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// exitError is an error that ends the process with a status of its own.
type exitError struct {
	status int
	error
}

func (e exitError) Unwrap() error { return e.error }

// ExitStatus returns the status with which the process ends after a command's error.
func ExitStatus(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	if err != nil {
		return 1
	}
	return 0
}

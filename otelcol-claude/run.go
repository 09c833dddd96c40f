// Package main joins the command line of package cli to the components that ocb lists.
package main

import (
	"os"

	"go.opentelemetry.io/collector/otelcol"

	"github.com/otelcol-claude/otelcol-claude/internal/cli"
)

// run is called by the generated main, which knows only the exit statuses 0 and 1.
func run(set otelcol.CollectorSettings) error {
	err := cli.New(set).Execute()
	if status := cli.ExitStatus(err); status > 1 {
		os.Exit(status)
	}
	return err
}

package cli

import (
	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/otelcol"
)

func redactCommands(_ otelcol.CollectorSettings) []*cobra.Command { return nil }

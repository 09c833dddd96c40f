package cli

import (
	"github.com/spf13/cobra"
)

func flushCommands() []*cobra.Command { return nil }

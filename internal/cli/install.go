package cli

import (
	"github.com/spf13/cobra"
)

func installCommands(_ *cobra.Command) []*cobra.Command { return nil }

package cli

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
)

func evidenceCommands() []*cobra.Command {
	return []*cobra.Command{
		verifyCommand(), exportCommand(), verifyBundleCommand(), eraseCommand(), holdsCommand(), keysCommand(), ledgerCommand(),
	}
}

// printEither prints a value as the API would, or else for people.
func printEither[T any](cmd *cobra.Command, asJSON bool, value T, forPeople func(io.Writer, T)) error {
	if asJSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
	}
	forPeople(cmd.OutOrStdout(), value)
	return nil
}

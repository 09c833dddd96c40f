//go:generate go tool mdatagen metadata.yaml

// Package claudecodereceiver turns what Claude Code does into spans: hook payloads posted
// to it or left in the spool, and the lines of the transcripts on this machine.
package claudecodereceiver

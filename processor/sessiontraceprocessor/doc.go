//go:generate go tool mdatagen metadata.yaml

// Package sessiontraceprocessor turns the facts of Claude Code sessions into the traces that
// a person expects in Jaeger or Tempo. It never blocks or fails its caller.
package sessiontraceprocessor

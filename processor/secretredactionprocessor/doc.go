//go:generate go tool mdatagen metadata.yaml

// Package secretredactionprocessor removes secrets from every string of traces, logs and metrics.
package secretredactionprocessor

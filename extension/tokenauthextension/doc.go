//go:generate go tool mdatagen metadata.yaml

// Package tokenauthextension authenticates requests by named tokens, which are stored
// hashed and can be revoked while the collector runs.
package tokenauthextension

//go:generate go tool mdatagen metadata.yaml

// Package ledgerextension serves a ledger over HTTP: verification, the API and the web UI.
package ledgerextension

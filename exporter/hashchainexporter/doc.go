//go:generate go tool mdatagen metadata.yaml

// Package hashchainexporter writes spans and log records to a signed ledger in SQLite or Postgres.
package hashchainexporter

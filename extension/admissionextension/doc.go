//go:generate go tool mdatagen metadata.yaml

// Package admissionextension bounds the memory that a stock receiver's requests take together.
package admissionextension

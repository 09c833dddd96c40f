//go:generate go tool mdatagen metadata.yaml

// Package admissionextension bounds the memory that a stock receiver's HTTP requests take together.
package admissionextension

package admissionextension

import "errors"

// Config configures the extension.
type Config struct {
	// RequestBytes is the size of request for which memory is budgeted: about six times as much, and 96 MiB.
	RequestBytes int64 `mapstructure:"request_bytes"`

	_ struct{} // prevents unkeyed literals
}

// Validate implements confmap's Validator.
func (c *Config) Validate() error {
	if c.RequestBytes <= 0 {
		return errors.New("request_bytes must be positive")
	}
	return nil
}

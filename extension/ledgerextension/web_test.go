package ledgerextension

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
)

func TestAllowedHosts(t *testing.T) {
	for _, c := range []struct {
		endpoint     string
		auth         bool
		listed, want []string
	}{
		{"localhost:4320", true, nil, []string{"localhost"}},
		{"[::1]:4320", true, []string{"proxy"}, []string{"proxy", "::1"}},
		{"0.0.0.0:4320", false, nil, []string{"0.0.0.0"}},
		{"0.0.0.0:4320", true, nil, []string{"*"}},
		{"gateway:4320", true, []string{"ledger"}, []string{"ledger", "gateway"}},
	} {
		cfg := createDefaultConfig().(*Config)
		cfg.ServerConfig.NetAddr.Endpoint, cfg.WebConfig.AllowedHosts = c.endpoint, c.listed
		if c.auth {
			cfg.ServerConfig.Auth = configoptional.Some(confighttp.AuthConfig{})
		}
		assert.Equal(t, c.want, cfg.allowedHosts(), c.endpoint)
	}
	for _, host := range []string{"", "https://ledger", "ledger:443", "*.example.com", "a,b"} {
		assert.ErrorContains(t, (&WebConfig{AllowedHosts: []string{host}}).Validate(), "allowed_hosts")
	}
}

package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"

	"github.com/otelcol-claude/otelcol-claude/config"
)

func resolve(t *testing.T, uris ...string) (*confmap.Conf, error) {
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:               uris,
		ProviderFactories:  []confmap.ProviderFactory{config.NewFactory(), envprovider.NewFactory(), fileprovider.NewFactory(), yamlprovider.NewFactory()},
		ConverterFactories: []confmap.ConverterFactory{config.NewConverterFactory()},
	})
	require.NoError(t, err)
	return resolver.Resolve(t.Context())
}

func TestFanoutIsTheDefaultAndMore(t *testing.T) {
	t.Setenv("OTELCOL_CLAUDE_FORWARD", "localhost:1")
	const overlay = "yaml:receivers::otlp::protocols::grpc::max_recv_msg_size_mib: 7"
	for _, pair := range [][2][]string{
		{{"builtin:default", overlay}, {"builtin:fanout", overlay}},
		{{"builtin:default"}, {"file:fanout.yaml"}},
	} {
		base, err := resolve(t, pair[0]...)
		require.NoError(t, err)
		fanout, err := resolve(t, pair[1]...)
		require.NoError(t, err)
		fanout = confmap.NewFromStringMap(fanout.ToStringMap())
		for _, key := range base.AllKeys() {
			want := base.Get(key)
			if key == "service::pipelines::traces::exporters" {
				want = append(want.([]any), "forward")
			}
			assert.True(t, fanout.IsSet(key), key)
			assert.Equal(t, want, fanout.Get(key), key)
		}
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	t.Setenv("OTELCOL_CLAUDE_FORWARD", "")
	t.Setenv("OTELCOL_CLAUDE_GATEWAY", "")
	for uri, says := range map[string]string{
		"builtin:fanout":               "OTELCOL_CLAUDE_FORWARD is not set",
		"builtin:agent":                "OTELCOL_CLAUDE_GATEWAY is not set",
		"builtin:fan":                  "choose from agent, default, fanout",
		"builtin:default::service::no": "has no key no",
	} {
		_, err := resolve(t, uri)
		assert.ErrorContains(t, err, says)
	}
	_, err := resolve(t, "builtin:fanout", "yaml:exporters::otlp_grpc/forward::endpoint: localhost:1")
	assert.NoError(t, err)
}

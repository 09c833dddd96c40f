// Package config holds the ready configurations and serves them as builtin:NAME.
package config

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"go.opentelemetry.io/collector/confmap"
)

// Default is the configuration that runs when none is named.
const Default = scheme + ":default"

const scheme = "builtin"

//go:embed *.yaml
var files embed.FS

// NewFactory returns the confmap provider of the builtin scheme.
func NewFactory() confmap.ProviderFactory {
	return confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider { return provider{} })
}

// Names lists the ready configurations.
func Names() []string {
	names, _ := fs.Glob(files, "*.yaml") // fails only for a malformed pattern
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

type provider struct{}

func (provider) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	text, err := files.ReadFile(strings.TrimPrefix(uri, scheme+":") + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("no configuration %s: choose from %s", uri, strings.Join(Names(), ", "))
	}
	return confmap.NewRetrievedFromYAML(text)
}

func (provider) Scheme() string { return scheme }

func (provider) Shutdown(context.Context) error { return nil }

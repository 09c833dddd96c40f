// Package config holds the ready configurations and serves them as builtin:NAME.
package config

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"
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

// Retrieve serves builtin:NAME, and a part of it as builtin:NAME::KEY::KEY.
func (provider) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	value, err := load(strings.TrimPrefix(uri, scheme+":"))
	if err != nil {
		return nil, err
	}
	return confmap.NewRetrieved(value)
}

func load(path string) (any, error) {
	keys := strings.Split(path, confmap.KeyDelimiter)
	text, err := files.ReadFile(keys[0] + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("no configuration %s:%s: choose from %s", scheme, keys[0], strings.Join(Names(), ", "))
	}
	var value any
	if err := yaml.Unmarshal(text, &value); err != nil {
		return nil, fmt.Errorf("read %s:%s: %w", scheme, keys[0], err)
	}
	if value, err = inline(value); err != nil {
		return nil, err
	}
	for _, key := range keys[1:] {
		parent, _ := value.(map[string]any)
		var ok bool
		if value, ok = parent[key]; !ok {
			return nil, fmt.Errorf("%s:%s has no key %s", scheme, path, key)
		}
	}
	return value, nil
}

// inline expands what one ready configuration takes from another. The Collector would, but
// only after merging in --set and further files, which would then replace a part whole.
func inline(value any) (_ any, err error) {
	switch v := value.(type) {
	case string:
		if path, ok := strings.CutPrefix(v, "${"+scheme+":"); ok {
			return load(strings.TrimSuffix(path, "}"))
		}
	case map[string]any:
		for key := range v {
			if v[key], err = inline(v[key]); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func (provider) Scheme() string { return scheme }

func (provider) Shutdown(context.Context) error { return nil }

// Stock is a Collector with only the OTLP receiver and the file exporter, as a baseline.
package main

import (
	"os"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry/otelconftelemetry"
)

func main() {
	set := otelcol.CollectorSettings{Factories: func() (f otelcol.Factories, err error) {
		f.Telemetry = otelconftelemetry.NewFactory()
		if f.Receivers, err = otelcol.MakeFactoryMap(otlpreceiver.NewFactory()); err == nil {
			f.Exporters, err = otelcol.MakeFactoryMap(fileexporter.NewFactory())
		}
		return f, err
	}}
	set.ConfigProviderSettings.ResolverSettings.ProviderFactories = []confmap.ProviderFactory{envprovider.NewFactory(), yamlprovider.NewFactory()}
	if otelcol.NewCommand(set).Execute() != nil {
		os.Exit(1)
	}
}

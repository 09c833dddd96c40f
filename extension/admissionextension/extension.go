package admissionextension

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/otelcol-claude/otelcol-claude/extension/admissionextension/internal/metadata"
	"github.com/otelcol-claude/otelcol-claude/internal/intake"
)

var _ extensionmiddleware.HTTPServer = (*admission)(nil)

type admission struct {
	component.StartFunc

	budget    *intake.Budget
	gate      *gate
	telemetry *metadata.TelemetryBuilder
}

func (a *admission) Shutdown(context.Context) error {
	a.telemetry.Shutdown()
	return nil
}

func (a *admission) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { a.serve(w, r, next) }), nil
	}, nil
}

// serve runs after confighttp has authenticated the request, and reads its body decompressed.
func (a *admission) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	err := a.budget.Serve(w, r, func(ctx context.Context, body []byte) error {
		return a.budget.Do(ctx, intake.Work(body), func() error {
			admitted := r.WithContext(ctx)
			admitted.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(w, admitted)
			return nil
		})
	})
	if err != nil {
		a.telemetry.AdmissionRefusedRequests.Add(r.Context(), 1)
	}
}

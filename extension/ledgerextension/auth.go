package ledgerextension

import (
	"context"
	"net/http"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"

	"github.com/otelcol-claude/otelcol-claude/internal/api"
	"github.com/otelcol-claude/otelcol-claude/internal/identity"
)

// authenticator returns the function that identifies a request's caller.
func (e *ledgerExtension) authenticator(ctx context.Context, host component.Host) (func(*http.Request) (api.Caller, error), error) {
	auth := e.cfg.ServerConfig.Auth.Get()
	if auth == nil {
		return func(*http.Request) (api.Caller, error) { return api.Caller{Role: api.Admin}, nil }, nil
	}
	server, err := auth.Config.GetServerAuthenticator(ctx, host.GetExtensions())
	if err != nil {
		return nil, err
	}
	return func(r *http.Request) (api.Caller, error) {
		ctx, err := server.Authenticate(r.Context(), r.Header)
		if err != nil {
			return api.Caller{}, err
		}
		return api.Caller{Name: identity.Name(client.FromContext(ctx)), Role: api.Admin}, nil
	}, nil
}

package tokenauthextension

import (
	"fmt"
	"net/http"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionauth"
)

var _ extensionauth.HTTPClient = (*sender)(nil)

// sender adds a token to an exporter's requests, and keeps their data from being dropped.
// OTLP has a client give up on a 401, or on a load balancer's 404 or 500, which would lose
// all that was acknowledged while a token was wrong. A failed round trip is retried.
type sender struct {
	component.StartFunc
	component.ShutdownFunc

	token string
	base  http.RoundTripper
}

func (s *sender) RoundTripper(base http.RoundTripper) (http.RoundTripper, error) {
	return &sender{token: s.token, base: base}, nil
}

func (s *sender) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+s.token)
	resp, err := s.base.RoundTrip(req)
	if err != nil || standsAsIs(req, resp) {
		return resp, err
	}
	_ = resp.Body.Close()
	return nil, fmt.Errorf("the gateway answered %d %s; the data is kept", resp.StatusCode, http.StatusText(resp.StatusCode))
}

// standsAsIs reports whether the exporter may act on an answer: a success, a request to
// retry, or a collector's own word that the data can never be accepted, which comes in the
// request's encoding.
func standsAsIs(req *http.Request, resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusOK, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return true
	case http.StatusInternalServerError:
		return resp.Header.Get("Content-Type") == req.Header.Get("Content-Type")
	}
	return false
}

package tokenauthextension

import (
	"fmt"
	"io"
	"net/http"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
)

var _ extensionauth.HTTPClient = (*sender)(nil)

// sender adds a token to an exporter's requests, and keeps their data from being dropped.
// OTLP has a client give up on a 401, a 404 or a 500, which would lose all that was
// acknowledged while a token, an address or a limit was wrong. A failed round trip is retried.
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
	if err != nil || slices.Contains([]int{http.StatusOK, http.StatusTooManyRequests, http.StatusServiceUnavailable}, resp.StatusCode) {
		return resp, err
	}
	defer resp.Body.Close()
	return nil, fmt.Errorf("the gateway answered %d %s%s; the data is kept", resp.StatusCode, http.StatusText(resp.StatusCode), cause(resp))
}

// cause quotes the message of an OTLP refusal. Other answers, such as a load balancer's page, give none.
func cause(resp *http.Response) string {
	var refusal status.Status
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	if proto.Unmarshal(body, &refusal) != nil || refusal.GetMessage() == "" {
		return ""
	}
	return fmt.Sprintf(" (%.300q)", refusal.GetMessage())
}

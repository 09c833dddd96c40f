// Package identity says who made a request, from what an authenticator attached to it.
package identity

import "go.opentelemetry.io/collector/client"

// Name returns the authenticated name of a request's sender. It is empty where there is
// none, as with a shared bearer token.
func Name(info client.Info) string {
	if info.Auth == nil {
		return ""
	}
	for _, key := range []string{"subject", "username"} { // as oidc and basicauth call it
		if name, _ := info.Auth.GetAttribute(key).(string); name != "" {
			return name
		}
	}
	return ""
}

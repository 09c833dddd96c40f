package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/otelcol-claude/otelcol-claude/internal/api"
	"github.com/otelcol-claude/otelcol-claude/internal/apiclient"
	"github.com/otelcol-claude/otelcol-claude/internal/evidence"
	"github.com/otelcol-claude/otelcol-claude/internal/identity"
)

// custodian is whoever has the ledger's private key: the running collector, or else this process.
type custodian interface {
	// export takes the runs from a search, unless that is empty.
	export(ctx context.Context, o evidence.Order, search url.Values, out io.Writer) (warning string, err error)
	erase(ctx context.Context, r api.ErasureRequest) (evidence.Plan, error)
	holds(ctx context.Context) ([]evidence.Hold, error)
	placeHold(ctx context.Context, r api.HoldRequest) (evidence.Hold, error)
	releaseHold(ctx context.Context, id int64, reason string) error
	keys(ctx context.Context) (evidence.Keys, error)
	rotate(ctx context.Context, next string) (evidence.Keys, error)
}

// withCustodian returns a command's RunE. The home stands in only for a collector on this
// machine: when one elsewhere is down, the home's ledger is not the one that was meant.
func withCustodian(run func(cmd *cobra.Command, args []string, c custodian) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := apiclient.New()
		if err != nil {
			return err
		}
		resp, err := client.Do(cmd.Context(), http.MethodGet, "/healthz", nil, nil)
		if err == nil {
			_ = resp.Body.Close()
		}
		if !errors.Is(err, apiclient.ErrNoCollector) {
			return run(cmd, args, collectorCustodian{client})
		}
		if base, _ := url.Parse(client.Base); !identity.Local(net.JoinHostPort(base.Hostname(), "0")) {
			return err
		}
		local, openErr := openHomeCustodian(cmd.Context())
		if openErr != nil {
			return fmt.Errorf("no collector answers at %s, and the home cannot stand in: %w", client.Base, openErr)
		}
		return errors.Join(run(cmd, args, local), local.close())
	}
}

type collectorCustodian struct{ client *apiclient.Client }

func (c collectorCustodian) export(ctx context.Context, o evidence.Order, search url.Values, out io.Writer) (string, error) {
	query := url.Values{"id": o.Runs, "format": {string(o.Format)}, "gzip": {strconv.FormatBool(o.Gzip)}}
	maps.Copy(query, search)
	resp, err := c.client.Do(ctx, http.MethodGet, "/api/export", query, nil)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if _, err = io.Copy(out, resp.Body); err != nil {
		return "", fmt.Errorf("the export broke off: %w", err)
	}
	warning, _ := strconv.Unquote(resp.Header.Get(api.WarningHeader)) // empty if there is none
	return warning, nil
}

func (c collectorCustodian) erase(ctx context.Context, r api.ErasureRequest) (plan evidence.Plan, err error) {
	err = c.client.JSON(ctx, http.MethodPost, "/api/erasures", nil, r, &plan)
	return plan, err
}

func (c collectorCustodian) holds(ctx context.Context) ([]evidence.Hold, error) {
	var list api.HoldList
	err := c.client.JSON(ctx, http.MethodGet, "/api/holds", nil, nil, &list)
	return list.Holds, err
}

func (c collectorCustodian) placeHold(ctx context.Context, r api.HoldRequest) (hold evidence.Hold, err error) {
	err = c.client.JSON(ctx, http.MethodPost, "/api/holds", nil, r, &hold)
	return hold, err
}

func (c collectorCustodian) releaseHold(ctx context.Context, id int64, reason string) error {
	resp, err := c.client.Do(ctx, http.MethodDelete, fmt.Sprint("/api/holds/", id), url.Values{"reason": {reason}}, nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (c collectorCustodian) keys(ctx context.Context) (keys evidence.Keys, err error) {
	err = c.client.JSON(ctx, http.MethodGet, "/api/keys", nil, nil, &keys)
	return keys, err
}

func (c collectorCustodian) rotate(ctx context.Context, next string) (keys evidence.Keys, err error) {
	err = c.client.JSON(ctx, http.MethodPost, "/api/keys", nil, api.RotationRequest{Next: next}, &keys)
	return keys, err
}

package claudecodereceiver

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/otelcol-claude/otelcol-claude/internal/envelope"
	"github.com/otelcol-claude/otelcol-claude/receiver/claudecodereceiver/internal/intake"
)

const (
	hooksRoute = "/v1/hooks"

	// requestTimeout bounds a request's upload, its wait for memory and its commit together.
	requestTimeout = 2 * time.Minute
	// chunkTimeout is how long a client may take over each intake.Chunk of a large body.
	chunkTimeout = 5 * time.Second

	maxIdempotencyKey = 256
	// maxBatchLines bounds the events of a batch, each of which has two lines or more.
	maxBatchLines = 200_000
)

// server answers the two routes.
type server struct {
	recorder *recorder
	maxBody  int64
	// serving is held for reading by each request, so that Shutdown can wait for the last.
	serving sync.RWMutex
}

// refusal is an answer other than success.
type refusal struct {
	status int
	cause  string
}

func (r *refusal) Error() string { return r.cause }

// route handles a request whose body has been read. It writes the answer unless it returns an error.
type route func(ctx context.Context, w http.ResponseWriter, header http.Header, body []byte) error

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+hooksRoute, s.handle(s.postHook))
	mux.HandleFunc("POST "+envelope.Route, s.handle(s.postEvents))
	return mux
}

func (s *server) handle(post route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.serving.RLock()
		defer s.serving.RUnlock()
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		lease := s.recorder.budget.Lease()
		defer lease.Release()

		body, err := s.readBody(ctx, w, r, &lease)
		if err == nil {
			err = post(ctx, w, r.Header, body)
		}
		if err != nil {
			refuse(w, err)
		}
	}
}

func refuse(w http.ResponseWriter, err error) {
	if r, ok := errors.AsType[*refusal](err); ok {
		http.Error(w, r.cause, r.status)
	} else if consumererror.IsPermanent(err) {
		http.Error(w, "not recorded: "+err.Error(), http.StatusInternalServerError)
	} else {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "not recorded, try again: "+err.Error(), http.StatusServiceUnavailable)
	}
}

func (s *server) readBody(ctx context.Context, w http.ResponseWriter, r *http.Request, lease *intake.Lease) ([]byte, error) {
	if r.ContentLength > s.maxBody {
		return nil, s.tooLarge(ctx)
	}
	// Setting a deadline fails only on a connection that is gone, as the next read then says.
	conn := http.NewResponseController(w)
	end, _ := ctx.Deadline()
	body, err := lease.ReadAll(ctx, r.Body, r.ContentLength, func() {
		_ = conn.SetReadDeadline(time.Now().Add(min(chunkTimeout, time.Until(end))))
	})
	switch _, pastLimit := errors.AsType[*http.MaxBytesError](err); {
	case pastLimit:
		return nil, s.tooLarge(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, &refusal{http.StatusRequestTimeout, "the body arrived too slowly"}
	case errors.Is(err, intake.ErrBusy):
		return nil, err
	case err != nil:
		return nil, &refusal{http.StatusBadRequest, "read the body: " + err.Error()}
	}
	if len(body) >= intake.Chunk {
		_ = conn.SetReadDeadline(time.Time{}) // or it would end the request while it waits for its commit
	}
	return body, nil
}

func (s *server) tooLarge(ctx context.Context) error {
	s.recorder.countRejection(ctx)
	return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d bytes, after decompression", s.maxBody)}
}

// postHook takes one bare payload. The answer has no body, which Claude Code would obey.
func (s *server) postHook(ctx context.Context, w http.ResponseWriter, header http.Header, body []byte) error {
	id := header.Get("Idempotency-Key")
	if id == "" {
		id = rand.Text() // identical payloads do recur, and each is an event
	} else if len(id) > maxIdempotencyKey || !utf8.ValidString(id) {
		return &refusal{http.StatusBadRequest, fmt.Sprintf("Idempotency-Key must be text of at most %d bytes", maxIdempotencyKey)}
	}
	event := envelope.Event{Envelope: envelope.Envelope{Source: envelope.Hook, ID: id, Time: time.Now()}, Body: body}
	rejected, err := s.recorder.record(ctx, []envelope.Event{event})
	if err != nil {
		return err
	}
	if len(rejected) > 0 {
		return &refusal{http.StatusBadRequest, rejected[0].Error}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *server) postEvents(ctx context.Context, w http.ResponseWriter, _ http.Header, body []byte) error {
	if bytes.Count(body, []byte("\n")) > maxBatchLines {
		return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the batch has more than %d lines", maxBatchLines)}
	}
	events, err := envelope.Parse(body)
	if err != nil {
		return &refusal{http.StatusBadRequest, err.Error()}
	}
	rejected, err := s.recorder.record(ctx, events)
	if err != nil {
		return err
	}
	if len(rejected) == 0 {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(envelope.Answer{Rejected: rejected}) // a sender that misses it sends the batch again
	return nil
}

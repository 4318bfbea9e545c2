package mock

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/hosts"
)

// maxBodyBytes is the model's context length, at four bytes a token.
const maxBodyBytes = 1 << 20

// A Server is a model that listens.
type Server struct {
	*Model
	URL string

	http    *http.Server
	serving errgroup.Group
}

// Start serves a new model at a TCP address, whose port may be 0.
func Start(address string, s Settings) (*Server, error) {
	m, err := New(s)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("starting the stand-in model: %w", err)
	}
	server := &Server{
		Model: m,
		URL:   "http://" + listener.Addr().String(),
		http:  &http.Server{Handler: m.Handler(), ReadHeaderTimeout: 10 * time.Second},
	}
	server.serving.Go(func() error { return server.http.Serve(listener) })
	return server, nil
}

// Close drops every connection and waits for the listener to end.
func (s *Server) Close() error {
	closeErr := s.http.Close()
	if err := s.serving.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return closeErr
}

// Handler returns the model's routes.
func (m *Model) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, path := range hosts.DecisionPaths {
		format := wire.SystemOne
		switch path {
		case "/v1/decisions", "/decisions":
			format = wire.OpenAIDecisions
		case "/":
			path = "/{$}"
		}
		path = strings.Replace(strings.Replace(path, "*", "{account}", 1), "*", "{model}", 1)
		mux.Handle("POST "+path, m.guard(format, m.decide))
	}
	mux.Handle("GET /v1/models", m.guard(wire.OpenAIDecisions, listModels))
	mux.Handle("GET /metrics", m.guard(wire.SystemOne, func(c *call) { c.send(http.StatusOK, m.meter.report()) }))
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		(&call{w: w}).send(http.StatusOK, map[string]string{"status": "ok"})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		(&call{w: w}).fail(http.StatusNotFound, "no such route; ask with POST /v1/systemone or POST /v1/decisions")
	})
	return mux
}

// A call keeps the settings that it arrived under.
type call struct {
	*Settings
	format wire.Format
	w      http.ResponseWriter
	r      *http.Request
}

func (m *Model) guard(f wire.Format, handle func(*call)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{m.settings.Load(), f, w, r}
		scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if c.Key != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(key), []byte(c.Key)) == 0) {
			c.fail(http.StatusUnauthorized, "missing or invalid Bearer key")
			return
		}
		handle(c)
	}
}

func (m *Model) decide(c *call) {
	start, number := time.Now(), m.meter.arrive()
	body, err := c.body()
	if _, large := errors.AsType[*http.MaxBytesError](err); large || errors.Is(err, wire.ErrTooLarge) {
		c.fail(http.StatusRequestEntityTooLarge, fmt.Sprintf("the context exceeds %d tokens", maxBodyBytes/4))
		return
	}
	var r *reply
	if err == nil {
		r, err = c.decide(c.format, body)
	}
	if err != nil {
		c.fail(http.StatusBadRequest, err.Error())
		return
	}
	select {
	case <-time.After(c.Delay):
	case <-c.r.Context().Done():
		return
	}
	if c.ErrorRate > 0 && c.dice(fmt.Sprint("failure ", number)).Float64() < c.ErrorRate {
		c.fail(http.StatusInternalServerError, "synthetic inference failure")
		return
	}
	m.meter.answer(r.Usage.InputTokens, time.Since(start))
	c.send(http.StatusOK, r)
}

// listModels serves both vendors' clients: TypeSafe's reads "models", and OpenAI's "data".
func listModels(c *call) {
	card := map[string]any{"name": c.Version, "description": "A stand-in model", "release_date": "1970-01-01"}
	c.send(http.StatusOK, map[string]any{"models": []any{card}, "object": "list", "data": []map[string]any{{
		"id":             c.Version,
		"object":         "model",
		"created":        0,
		"owned_by":       "trimset",
		"synthetic":      c.Replay == nil,
		"question_types": []wire.Type{wire.Noul, wire.Choice, wire.Score},
		"max_candidates": maxCandidates,
		"max_tokens":     maxBodyBytes / 4,
	}}})
}

func (c *call) body() ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBodyBytes))
	if encoding := c.r.Header.Get("Content-Encoding"); err == nil && encoding != "" {
		body, err = wire.Decompress(nil, encoding, body, maxBodyBytes)
	}
	if err != nil {
		return nil, err
	}
	return wire.JSONPart(c.r.Header.Get("Content-Type"), body)
}

func (c *call) fail(status int, message string) {
	var detail any = message
	if c.format == wire.OpenAIDecisions {
		kind := "invalid_request_error"
		if status == http.StatusInternalServerError {
			kind = "server_error"
		}
		detail = map[string]any{"message": message, "type": kind, "code": nil}
	}
	c.send(status, map[string]any{"error": detail})
}

func (c *call) send(status int, document any) {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(document) // It fails only when the caller has gone.
}

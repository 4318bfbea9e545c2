package client_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

func TestRunJob(t *testing.T) {
	for last, want := range map[string]string{
		`{"job_id":7,"status":"succeeded","result":3,"error":null}`:       "3 <nil>",
		`{"job_id":7,"status":"failed","result":null,"error":"no\nroom"}`: `0 job 7 failed: no\nroom`,
	} {
		var calls atomic.Int32
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch fmt.Sprint(calls.Add(1), r.Method, r.URL.Path) {
			case "1POST/start":
				fmt.Fprint(w, `{"job_id":7,"status":"queued"}`)
			case "2GET/v1/admin/jobs/7":
				w.WriteHeader(http.StatusServiceUnavailable)
			case "3GET/v1/admin/jobs/7":
				fmt.Fprint(w, `{"job_id":7,"status":"running"}`)
			case "4GET/v1/admin/jobs/7":
				fmt.Fprint(w, last)
			}
		})
		if got := fmt.Sprint(client.RunJob[int](t.Context(), c, "/start", nil)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnInterruptedWaitSaysHowToCancel(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			interrupt()
		}
		fmt.Fprint(w, `{"job_id":7,"status":"running"}`)
	})
	if _, err := client.RunJob[int](ctx, c, "/start", nil); !strings.Contains(fmt.Sprint(err), "`trimset jobs cancel 7`: ") {
		t.Errorf("got %v", err)
	}
}

func TestStreamPassesOnWholeLines(t *testing.T) {
	for _, tt := range []struct {
		body             string
		abort            bool
		lines, complaint string
	}{
		{"{}\n{}\n", false, "{}\n{}\n", "<nil>"},
		{"", false, "", "<nil>"},
		{"{}\n", true, "{}\n", "broke off"},
		{"{}\n{", false, "{}\n", "broke off"},
		{"<html>\n", false, "", "check TRIMSET_URL"},
	} {
		c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, tt.body)
			w.(http.Flusher).Flush()
			if tt.abort {
				panic(http.ErrAbortHandler)
			}
		})
		var got []byte
		err := client.Stream(t.Context(), c, "/", nil, func(line []byte) error {
			got = append(got, line...)
			return nil
		})
		if string(got) != tt.lines || !strings.Contains(fmt.Sprint(err), tt.complaint) {
			t.Errorf("%q: got %q, %v", tt.body, got, err)
		}
	}
}

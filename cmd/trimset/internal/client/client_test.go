package client_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/proxy/apikey"
)

var key = apikey.New(apikey.Admin)

func serve(t *testing.T, handler http.HandlerFunc) *client.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := client.New(server.URL+"/", key+"\r\n")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestNewNamesTheVariable(t *testing.T) {
	for _, tt := range []struct{ url, key, want string }{
		{"localhost:8800", key, "TRIMSET_URL"},
		{"http://", key, "TRIMSET_URL"},
		{"http://localhost", "", "TRIMSET_KEY"},
		{"http://localhost", "sk-vendor", "TRIMSET_KEY"},
	} {
		if _, err := client.New(tt.url, tt.key); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%s: got %v, want %s", tt.url, err, tt.want)
		}
	}
}

func TestRequest(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%q", fmt.Sprintf("%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Authorization"), body))
	})
	got, err := client.Patch[string](t.Context(), c, client.Admin("questions", "a/b c?"), []int{1})
	if want := "PATCH /v1/admin/questions/a%2Fb%20c%3F Bearer " + key + " [1]"; err != nil || got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestListFollowsCursors(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"limit=1000&state=a":              `{"items":[1,2],"next_cursor":"x&y"}`,
			"cursor=x%26y&limit=1000&state=a": `{"items":[3],"next_cursor":null}`,
		}[r.URL.RawQuery])
	})
	var got []int
	for item, err := range client.List[int](t.Context(), c, "/list", map[string]string{"state": "a", "unset": ""}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, item)
	}
	if !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	const problem = `{"type":"https://trimset.dev/problems/`
	for _, tt := range []struct {
		status      int
		reply, want string
	}{
		{401, problem + `unauthorized","detail":"Unknown key."}`, "Unknown key; check TRIMSET_KEY"},
		{404, problem + `not-found","detail":"no \u001b[2J\nhere"}`, `no \x1b[2J\nhere`},
		{409, problem + `name-taken","title":"Name taken"}`, "Name taken"},
		{502, "<html>", "status 502; check TRIMSET_URL"},
		{302, "", "status 302; check TRIMSET_URL"},
		{200, "<html>", "as trimset does; check TRIMSET_URL"},
	} {
		c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(tt.status)
			fmt.Fprint(w, tt.reply)
		})
		_, err := client.Get[json.RawMessage](t.Context(), c, "/")
		refused, ok := errors.AsType[*client.ProblemError](err)
		if !strings.HasSuffix(fmt.Sprint(err), tt.want) || ok != (tt.status != 200) || ok && refused.Status != tt.status {
			t.Errorf("%d: got %v, want %s", tt.status, err, tt.want)
		}
	}

	c := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if err := client.Delete(t.Context(), c, "/"); !strings.Contains(fmt.Sprint(err), "trimset serve") {
		t.Errorf("with no answer: got %v", err)
	}
}

func TestMergePatch(t *testing.T) {
	for assignments, want := range map[string]string{
		`a=BLOCK b=true c=null d=SELECT:x=y`: `{"a":"BLOCK","b":true,"c":null,"d":"SELECT:x=y"}`,
		`r.a=5 r.b=["x"] r.c="5" r.d=`:       `{"r":{"a":5,"b":["x"],"c":"5","d":""}}`,
		`a`:                                  `"a" is not SETTING=VALUE`,
		`a..b=1`:                             `"a..b=1" is not SETTING=VALUE`,
		`a=1 a.b=2`:                          `"a.b" is set twice`,
		`a.b=2 a=1`:                          `"a" is set twice`,
	} {
		patch, err := client.MergePatch(strings.Fields(assignments))
		got, _ := json.Marshal(patch)
		if string(got) != want && fmt.Sprint(err) != want {
			t.Errorf("%s: got %s, %v", assignments, got, err)
		}
	}
}

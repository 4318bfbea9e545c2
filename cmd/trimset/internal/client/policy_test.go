package client_test

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

func TestDraftBecomesARequest(t *testing.T) {
	definitions := map[string]string{
		"noul":   `"noul":{"true":null,"false":null}`,
		"choice": `"options":[{"value":"a","description":null},{"value":true,"description":null}]`,
		"score":  `"levels":[{"label":"a","description":null},{"label":"b","description":null},{"label":"c","description":null}]`,
	}
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if kind := path.Base(r.URL.Path); r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"definition":{"schema":"question/1","instructions":"?","type":%q,%s}}`, kind, definitions[kind])
		} else if _, err := io.Copy(w, r.Body); err != nil {
			t.Error(err)
		}
	})
	low, high := new(0.0), new(0.9)
	for _, tt := range []struct {
		draft client.Draft
		want  string
	}{
		{
			client.Draft{Question: "noul", AcceptBelow: low, BlockFrom: high},
			`[{"id":"accept","action":"ACCEPT","scalar":"p","op":"lt","threshold":0},{"id":"block","action":"BLOCK","scalar":"p","op":"ge","threshold":0.9}]`,
		},
		{client.Draft{Question: "noul", AcceptFrom: high, BlockBelow: high}, `"op":"ge","threshold":0.9},{"id":"block","action":"BLOCK","scalar":"p","op":"lt"`},
		{client.Draft{Question: "score", BlockFrom: high, BlockLevel: new(2)}, `"scalar":{"tail_ge":2}`},
		{client.Draft{Question: "choice", SelectFrom: low, OptionFrom: map[string]float64{"true": 1}}, `"per_option":[{"value":true,"threshold":1}]`},
		{client.Draft{Question: "choice", SelectFrom: low, BlockOption: []string{"a", "true"}}, `"option_actions":["a",true]`},
		{client.Draft{Question: "choice", SelectFrom: low, Temperature: high}, `"calibration":{"method":"temperature","temperature":0.9}`},
		{
			client.Draft{AuditFraction: new(client.Share(0)), Document: map[string]any{"question": "noul", "model_served": "x", "rules": []any{}, "audit_fraction": 0.1}},
			`{"audit_fraction":0,"model_served":"m","question":"noul","rules":[]}`,
		},
		{client.Draft{}, "give --question"},
		{client.Draft{Question: "noul"}, "take --accept-below"},
		{client.Draft{Question: "noul", SelectFrom: high}, "take --accept-below"},
		{client.Draft{Question: "choice", BlockFrom: high}, "take --select-from"},
		{client.Draft{Question: "score", BlockFrom: high}, "--block-level, from 1 to 2"},
		{client.Draft{Question: "noul", BlockFrom: high, BlockBelow: low}, "only one of"},
	} {
		tt.draft.Model = "m"
		body, err := tt.draft.Create(t.Context(), c)
		if got := fmt.Sprint(string(body), err); !strings.Contains(got, tt.want) {
			t.Errorf("got %s, want %s", got, tt.want)
		}
	}
}

package importer_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/importer"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/wire"
)

// gateway answers its first post with 503, and says of the others that every
// outcome is held. It counts the outcomes that are not in a dry run.
type gateway struct{ posts, outcomes atomic.Int64 }

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		fmt.Fprint(w, `{"definition": {"schema": "question/1", "type": "noul", "instructions": "Fraud?", "noul": {"true": null, "false": null}}}`)
		return
	}
	var batch struct{ Outcomes []wire.Outcome }
	body, _ := io.ReadAll(r.Body)
	switch {
	case g.posts.Add(1) == 1:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path != "/v1/outcomes":
		fmt.Fprint(w, `{}`)
	case json.Unmarshal(body, &batch) != nil || len(body) > 1e6 || len(batch.Outcomes) > 1000:
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	default:
		if !r.URL.Query().Has("dry_run") {
			g.outcomes.Add(int64(len(batch.Outcomes)))
		}
		fmt.Fprintf(w, `{"results": [%s]}`, strings.Join(slices.Repeat([]string{`{"status": "held"}`}, len(batch.Outcomes)), ","))
	}
}

func (g *gateway) take(t *testing.T, o importer.Outcomes, file string) (*importer.Report, error) {
	t.Helper()
	server := httptest.NewServer(g)
	defer server.Close()
	api, err := client.New(server.URL, apikey.New(apikey.Admin))
	if err != nil {
		t.Fatal(err)
	}
	o.Name, o.Question, o.Source = "labels", "fraud", "downstream"
	return o.Import(t.Context(), api, strings.NewReader(file))
}

func TestLargeFileGoesInSeveralRequests(t *testing.T) {
	var file strings.Builder
	file.WriteString("external_ref\n")
	for i := range 2100 {
		fmt.Fprintf(&file, "%d%s\n", i, strings.Repeat("<", 250)) // Six bytes each in JSON.
	}
	var g gateway
	report, err := g.take(t, importer.Outcomes{Label: "yes", MaxListed: 5}, file.String())
	if err != nil {
		t.Fatal(err)
	}
	if g.outcomes.Load() != 2100 || report.Held != 2100 || len(report.Unmatched) != 5 || report.Unlisted != 2095 {
		t.Errorf("%d outcomes arrived, and the report is %+v", g.outcomes.Load(), report)
	}
}

func TestBadFileSendsNothing(t *testing.T) {
	const good = "external_ref,label,observed_at\na,yes,2026-01-05\n"
	for _, tt := range []struct {
		options    importer.Outcomes
		file, want string
	}{
		{file: good + "b,maybe,2026-01-05", want: `line 3, column 2 ("label"): "maybe" is not an answer`},
		{file: good + ",no,2026-01-05", want: `line 3, column 1 ("external_ref"): the reference is missing`},
		{file: good + "1.23E+11,no,2026-01-05", want: `"1.23E+11" is a reference that a spreadsheet has rounded`},
		{file: good + strings.Repeat("x", 257) + ",no,2026-01-05", want: "at most 256"},
		{file: good + "b,no,01/02/2026", want: "--date-order"},
		{file: good + "b,no,", want: `line 3, column 3 ("observed_at"): the date is missing`},
		{file: good + "b,no,2190-01-01", want: "is not between 1971 and today"},
		{file: good + "a,no,5 Jan 2026", want: `lines 2 and 3 give "a" different labels`},
		{file: good + "b,no,\nc,maybe,2026-01-05", want: "2 rows are bad (--skip-bad-rows leaves out such rows):\n  line 3, column 3"},
		{file: good + strings.Repeat("a,no,2026-01-05\n", 12), want: "lines 2 and 12 give \"a\" different labels, and neither is dated later; remove one\n  and 2 more"},
		{file: "{\"external_ref\": \"a\"\n{\"external_ref\": null, \"label\": true}", want: "2 rows are bad:\n  line 1 is not one whole"},
		{file: "decision_id,label\n17,no", want: "not a decision id"},
		{file: "order,label\n17,no", want: `among ["order" "label"]; name it with --ref-column`},
		{file: "external_ref\n17", want: "--label-column"},
		{file: "external_ref,label\n", want: "no rows"},
		{file: `{"external_ref": "a"}`, want: `no column is named "label"`},
		{importer.Outcomes{TimeColumn: "when"}, good, `no column is named "when"`},
		{importer.Outcomes{Label: "no"}, good, "contradicts --label"},
		{importer.Outcomes{Label: "perhaps"}, good, "--label: "},
	} {
		var g gateway
		if _, err := g.take(t, tt.options, tt.file); !strings.Contains(fmt.Sprint(err), tt.want) || g.posts.Load() > 0 {
			t.Errorf("%.80q: got %v after %d posts, want %s", tt.file, err, g.posts.Load(), tt.want)
		}
	}
}

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/control/decision"
)

// play runs command lines among some files, each followed by a pattern for its output.
func play(t *testing.T, files map[string]string, steps ...string) {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for i := 0; i < len(steps); i += 2 {
		if got := runLine(t, steps[i]); !regexp.MustCompile("(?s)" + steps[i+1]).MatchString(got) {
			t.Fatalf("trimset %s\ngot:\n%s\nwant: %s", steps[i], got, steps[i+1])
		}
	}
}

func TestImportingAgain(t *testing.T) {
	serveAPI(t, `{"fraud": {"type": "noul", "instructions": "Is it fraud?"}}`)
	t.Chdir(t.TempDir())

	t.Run("after a withdrawal", func(t *testing.T) {
		// The shared rows fill a request of their own.
		var shared strings.Builder
		for i := range decision.MaxItems {
			fmt.Fprintf(&shared, "shared-%d,yes\n", i)
		}
		play(t, map[string]string{
			"o.csv":  "external_ref,p,label\no-1,0.1,no\no-2,0.2,no\no-3,0.3,no\n",
			"w1.csv": "external_ref,label\no-1,yes\no-2,yes\n",
			"w2.csv": "external_ref,label\no-2,yes\no-3,no\n",
			"w3.csv": "external_ref,label\n" + shared.String(),
			"w4.csv": "external_ref,label\n" + shared.String() + "own,no\n",
		},
			"import o.csv --question fraud --model m", `3 stored`,
			"outcomes import w1.csv --question fraud", `2 matched`,
			"outcomes import w2.csv --question fraud", `1 matched.*1 already imported`,
			"outcomes import w2.csv --question fraud", `0 matched.*2 already imported, 0 rejected.\n`,
			"batches withdraw w1.csv --reason mistaken", `import_again +w2.csv\n`,
			"outcomes import w2.csv --question fraud", `1 matched.*1 already imported`,
			"export --external-ref o-2", `"label":true`,
			"outcomes import w3.csv --question fraud", `1000 held`,
			"outcomes import w4.csv --question fraud", `1 held`,
			"batches withdraw w3.csv --reason mistaken", `import_again +w4.csv\n`,
		)
	})

	t.Run("after the batch was left open", func(t *testing.T) {
		const line = "import open.csv --question fraud --model o"
		direct, err := url.Parse(os.Getenv("TRIMSET_URL"))
		if err != nil {
			t.Fatal(err)
		}
		routes := http.NewServeMux()
		routes.Handle("/", httputil.NewSingleHostReverseProxy(direct))
		routes.Handle("/v1/batches/{id}/close", http.NotFoundHandler())
		failing := httptest.NewServer(routes)
		defer failing.Close()

		t.Setenv("TRIMSET_URL", failing.URL)
		play(t, map[string]string{"open.csv": "p,label\n0.1,no\n0.9,yes\n"}, line, `closing it failed`)
		t.Setenv("TRIMSET_URL", direct.String())
		play(t, nil,
			line+" --dry-run", `2 already imported`,
			"batches list", `open.csv +open `,
			line, `2 already imported`,
			"batches list", `open.csv +closed +2 +2 `,
		)
	})

	t.Run("after a deletion", func(t *testing.T) {
		const answers, labels = "import undated.csv --question fraud --model u", "outcomes import labels.csv --question fraud"
		play(t, map[string]string{
			"undated.csv": "external_ref,p,label,session\nimp-1,0.1,no,sa\nimp-2,0.2,no,sb\nimp-3,0.3,no,sc\n",
			"labels.csv":  "external_ref,label\nimp-1,yes\nimp-3,yes\n",
			"old.csv":     "external_ref,label,observed_at\nimp-3,no," + time.Now().AddDate(0, 0, -7).Format(time.DateOnly) + "\n",
		},
			answers, `3 stored`,
			"delete --external-ref imp-1", `deleted +1\n`,
			"delete --session sb", `deleted +1\n`,
			answers, `^3 rows: 0 stored, 1 already imported, 2 kept out by a deletion. 0 labels`,
			labels, `imp-1 +rejected: [^\n]+deletion.*1 matched, 0 held.*1 rejected`,
			"delete --all-project-data --yes", `deleted`,
			answers, `^3 rows: 1 stored, 0 already imported, 2 kept out`,
			"outcomes import old.csv --question fraud", `1 matched`,
			"export --external-ref imp-3", `"label":false[^\n]+"observed_at":"2`,
		)
		play(t, map[string]string{"anew.csv": "external_ref,p,label,ts\nimp-1,0.4,no," + time.Now().Format(time.RFC3339Nano) + "\n"},
			"import anew.csv --question fraud --model u", `1 stored`,
			labels, `2 matched`,
			"export --external-ref imp-1", `"label":true`,
		)
	})
}

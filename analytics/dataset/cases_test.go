package dataset_test

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/wire"
)

func settingsOf(flags []string) settings {
	s := settings{Model: "m"}
	for i, flag := range flags {
		switch flag {
		case "--options":
			s.Options = strings.Split(flags[i+1], ",")
		case "--positive":
			s.Positive = flags[i+1]
		case "--skip-bad-rows":
			s.SkipBadRows = true
		}
	}
	return s
}

func TestFilesOfOtherTools(t *testing.T) {
	const folder = "../../../shared/cases/files/"
	index, err := os.ReadFile(folder + "index.json")
	if err != nil {
		t.Skip(err)
	}
	var cases []struct {
		File  string
		Flags []string
		Rows  []struct {
			Probabilities any
			Label         wire.Label
		}
	}
	if err := json.Unmarshal(index, &cases); err != nil || len(cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, c := range cases {
		file, err := os.ReadFile(folder + c.File)
		if err != nil {
			t.Fatal(err)
		}
		n := 0
		_, _, err = each(t, string(file), settingsOf(c.Flags), func(q *wire.Question, a *dataset.Answer) string {
			want := c.Rows[min(n, len(c.Rows)-1)]
			n++
			same := a.Label == want.Label
			for i, p := range a.Probabilities {
				var value any
				switch given := want.Probabilities.(type) {
				case []any:
					value, same = given[i], same && len(given) == q.Len()
				case map[string]any:
					value, same = given[q.Label(i).String()], same && len(given) == q.Len()
				}
				number, ok := value.(float64)
				same = same && ok && math.Abs(p-number) < 1e-12
			}
			if !same {
				t.Errorf("%s, row %d: got %v %s, want %v", c.File, n, a.Probabilities, a.Label.JSON(), want)
			}
			return ""
		})
		if err != nil || n != len(c.Rows) {
			t.Errorf("%s: %d of %d rows, %v", c.File, n, len(c.Rows), err)
		}
		if _, _, err := read(t, string(file), settings{}); len(c.Flags) > 0 && (err == nil || !strings.Contains(err.Error(), c.Flags[0])) {
			t.Errorf("%s without %s: %v", c.File, c.Flags[0], err)
		}
	}
}

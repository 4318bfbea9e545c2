package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"trimset.dev/trimset/cmd/trimset/internal/replay"
)

func TestAFileAsASpreadsheetSavesIt(t *testing.T) {
	r, err := replay.Read(strings.NewReader("Label;Owl;Dog;Cat;Remarks\nDOG;0,1;0,7;0,2;checked\n;0,5;0,25;0,25\n"))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%q %v %v %v", r.Labels, r.Columns["owl"].Values, r.Columns[r.Fold("Dog")].Values, r.Columns["cat"].Values)
	if want := `["dog" ""] [0.1 0.5] [0.7 0.25] [0.2 0.25]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadFiles(t *testing.T) {
	for file, want := range map[string]string{
		"label,p\nyes,0.5\nno,95\n": `line 3, column 2 ("p"): 95 is not a probability`,
		"label,p\n":                 "no probabilities",
	} {
		if _, err := replay.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

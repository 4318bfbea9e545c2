package imports

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/batch/imports/internal/spill"
	"trimset.dev/trimset/wire"
)

// rowsOf returns rows of one content, with a letter for each label and - for none.
func rowsOf(labels string, hasRef bool) (rows []entry) {
	for i, label := range labels {
		rows = append(rows, entry{label: checksum(label - '-'), place: uint32(i), hasRef: hasRef})
	}
	return rows
}

func fatesOf(t *testing.T, rows, stored []entry) []fate {
	t.Helper()
	lists := [2]*spill.List[entry]{newEntries(), newEntries()}
	for i, entries := range [][]entry{rows, stored} {
		for _, e := range entries {
			lists[i].Add(e)
		}
	}
	fates, err := match(lists[0], lists[1], &overlap{origins: make([]origin, len(stored))})
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(fates.All())
}

// added returns how many decisions and labels the fates of rows call for.
func added(rows []entry, fates []fate) string {
	var decisions, labels int
	for _, f := range fates {
		if !f.stored {
			decisions++
		}
		if rows[f.place].label != 0 {
			labels++
		}
	}
	return fmt.Sprint(decisions, labels)
}

// The next import finds an interrupted one's decisions by these ids, and its labels by theirs.
func TestIDsStayAsTheyAre(t *testing.T) {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q": {"type": "choice", "instructions": "Which?", "options": ["b", "a"]}}`))
	if err != nil {
		t.Fatal(err)
	}
	q := asked[0].Question
	label := wire.StringLabel("a")
	id := newHasher(q, q.ID(), "m").content([]float64{0.25, 0.75}, time.Time{}, "").id(checksumOf(label), 1)
	o := outcome{Outcome: dataset.Outcome{DecisionID: id, Label: label}, source: answerSource}
	if got, want := id.String()+" "+o.id(), "91313edb-9a43-81fa-a99c-94b4b24420a3 import1-78c0eb4e4354d3590ddd5cce-000-6d0e509e"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAReferenceThatWasStoredAsWrittenIsTheSame(t *testing.T) {
	h := &hasher{}
	for stored, read := range map[string]string{"7001.0": "7001", "1e+05": "100000", "NA": ""} {
		if h.content(nil, time.Time{}, stored) != h.content(nil, time.Time{}, read) {
			t.Errorf("%q is not %q", stored, read)
		}
	}
}

func TestOfEqualRowsThoseWithNewDetailsAreAdded(t *testing.T) {
	rows, stored := rowsOf("aaaa", false), rowsOf("aa", false)
	rows[0].details, rows[1].details, rows[2].details, rows[3].details = 1, 2, 1, 2
	stored[0].details, stored[1].details = 2, 2
	if fates := fatesOf(t, rows, stored); len(fates) != 2 || fates[0].place != 0 || fates[1].place != 2 {
		t.Errorf("got %+v", fates)
	}
	if fates := fatesOf(t, rows, rowsOf("aaaa", false)); len(fates) != 0 {
		t.Errorf("reading more columns adds %+v", fates)
	}
}

func TestEqualRowsAreMatchedByCount(t *testing.T) {
	for _, tt := range []struct {
		stored, file string // a capital is a label that came late
		hasRef       bool
		want         string // decisions and labels
	}{
		{"aab-", "b-aa", false, "0 0"},
		{"aab", "ababa", false, "2 2"},
		{"aab", "a", false, "0 0"},
		{"a", "b", false, "1 1"},
		{"-", "a", false, "1 1"},
		{"a", "-", false, "1 0"},
		{"ABa", "--a", false, "0 0"},
		{"AB", "-a", false, "0 0"},
		{"ab", "ba", true, "0 0"},
		{"ab", "bb", true, "0 1"},
		{"a-", "bab", true, "1 2"},
		{"ab", "-a", true, "0 0"},
	} {
		var stored []entry
		for i, label := range strings.ToLower(tt.stored) {
			stored = append(stored, entry{id: uuid.New(), label: checksum(label - '-'), late: label != rune(tt.stored[i])})
		}
		rows := rowsOf(tt.file, tt.hasRef)
		if got := added(rows, fatesOf(t, rows, stored)); got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

// An interruption leaves some decisions with no label, and a withdrawal takes any of them away.
func TestAnImportCompletesWhatIsLeftOfAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for run := range 200 {
		rows := rowsOf("aaaaabbb", run%2 == 0)
		var left []entry
		var lost, unlabeled int
		whole := fatesOf(t, rows, nil)
		for _, row := range rows {
			switch h := (entry{id: whole[row.place].id, label: row.label}); random.IntN(3) {
			case 0:
				lost++
			case 1:
				unlabeled++
				left = append(left, entry{id: h.id})
			default:
				left = append(left, h)
			}
		}
		fates := fatesOf(t, rows, left)
		ids := map[uuid.UUID]bool{}
		for _, f := range fates {
			ids[f.id] = true
			if f.stored != slices.ContainsFunc(left, func(h entry) bool { return h.id == f.id }) {
				t.Fatalf("run %d: wrong about whether %s is stored", run, f.id)
			}
		}
		if got, want := added(rows, fates), fmt.Sprint(lost, lost+unlabeled); got != want || len(ids) != lost+unlabeled {
			t.Fatalf("run %d: it adds %s, want %s, and has %d ids", run, got, want, len(ids))
		}
	}
}

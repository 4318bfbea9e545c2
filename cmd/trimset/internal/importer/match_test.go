package importer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
)

// rowsOf returns rows of one content, with a letter for each label and - for none.
func rowsOf(labels string, hasRef bool) (rows []entry) {
	for i, label := range labels {
		rows = append(rows, entry{label: checksum(label - '-'), place: int32(i), hasRef: hasRef})
	}
	slices.SortFunc(rows, entry.compare)
	return rows
}

// added returns how many decisions and labels the fates of rows call for.
func added(rows []entry, fates []fate) string {
	var decisions, labels int
	for _, row := range rows {
		if !fates[row.place].stored {
			decisions++
		}
		if !fates[row.place].labeled && row.label != 0 {
			labels++
		}
	}
	return fmt.Sprint(decisions, labels)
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
		var stored []held
		for i, label := range strings.ToLower(tt.stored) {
			stored = append(stored, held{id: uuid.New(), label: checksum(label - '-'), late: label != rune(tt.stored[i])})
		}
		rows := rowsOf(tt.file, tt.hasRef)
		if got := added(rows, matchRows(rows, stored)); got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

// An interruption leaves some decisions with no label, and a withdrawal takes any of them away.
func TestAnImportCompletesWhatIsLeftOfAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for run := range 200 {
		rows := rowsOf("aaaaabbb", run%2 == 0)
		var left []held
		var lost, unlabeled int
		whole := matchRows(rows, nil)
		for _, row := range rows {
			switch h := (held{id: whole[row.place].id, label: row.label}); random.IntN(3) {
			case 0:
				lost++
			case 1:
				unlabeled++
				left = append(left, held{id: h.id})
			default:
				left = append(left, h)
			}
		}
		fates := matchRows(rows, left)
		ids := map[uuid.UUID]bool{}
		for _, f := range fates {
			ids[f.id] = true
			if f.stored != slices.ContainsFunc(left, func(h held) bool { return h.id == f.id }) {
				t.Fatalf("run %d: wrong about whether %s is stored", run, f.id)
			}
		}
		if got, want := added(rows, fates), fmt.Sprint(lost, lost+unlabeled); got != want || len(ids) != len(rows) {
			t.Fatalf("run %d: it adds %s, want %s, and has %d ids", run, got, want, len(ids))
		}
	}
}

package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
)

func TestANewModelInEveryReply(t *testing.T) {
	const replies = 114_000
	d, project, noon := chtest.DB(t), uuid.New(), time.Now().UTC().Truncate(24*time.Hour).Add(-12*time.Hour)
	s := rollupScene{t, d, project}
	answer := func(requested string, n int) {
		s.must(d.Exec(t.Context(), `
			INSERT INTO decision_rows (project_id, ts, decision_id, question_id, question_name, model_requested, model_served)
			SELECT $1, fromUnixTimestamp64Micro(toInt64($2 + number)), generateUUIDv4(), 'q', 'fraud', $3, concat($3, '-', toString(number)) FROM numbers($4)`,
			project, noon.UnixMicro(), requested, n))
	}
	stamp := func() uint64 {
		var read cost
		stamp, err := New(d).SightingStamp(read.of(t.Context()))
		s.must(err)
		if read.bytes > 9*replies {
			t.Errorf("a look for new models read %d bytes", read.bytes)
		}
		return stamp
	}
	answer("noisy", replies)
	before := stamp()
	if stamp() != before {
		t.Error("the stamp changes with no traffic")
	}
	answer("sound", 2)
	if stamp() == before {
		t.Error("the stamp misses a new model")
	}

	var read cost
	upgrades, err := New(d).Upgrades(read.of(t.Context()), UpgradeQuery{After: noon.Add(-time.Hour), PerDay: 2, PerProject: 100, Questions: 20})
	s.must(err)
	var got []string
	for _, u := range upgrades {
		got = append(got, fmt.Sprint(u.Previous, " to ", u.Served, " of ", u.SameDay))
	}
	slices.Sort(got)
	if want := []string{"noisy-0 to noisy-1 of 113999", "noisy-1 to noisy-2 of 113999", "sound-0 to sound-1 of 1"}; !slices.Equal(got, want) || read.rows > 3*replies {
		t.Errorf("got %q from %d rows, want %q", got, read.rows, want)
	}

	s.must(New(d).RefreshRollups(t.Context()))
	groups, err := New(d).BusyGroups(t.Context(), BusyQuery{Project: project, Known: []string{"q"}, From: noon, Least: 100, QuietModels: 10, Limit: 500})
	if err != nil || len(groups) != 10 {
		t.Errorf("%d groups are to be checked: %v", len(groups), err)
	}
}

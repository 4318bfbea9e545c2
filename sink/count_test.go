package sink_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap/zaptest"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/row"
)

func TestCountsReachTheirTable(t *testing.T) {
	d := chtest.DB(t)
	s, err := sink.Open(sink.Config{Dir: t.TempDir(), MaxBytes: 1 << 20, DB: d, Log: zaptest.NewLogger(t)})
	if err != nil {
		t.Fatal(err)
	}
	want := row.Count{Project: uuid.New(), ID: uuid.New(), Time: time.Now().UTC().Truncate(time.Microsecond), Upstream: "default", Calls: 7, Failed: 2}
	s.RecordCount(&want)
	if err := errors.Join(s.Drain(t.Context()), s.Close()); err != nil {
		t.Fatal(err)
	}
	var got row.Count
	err = d.QueryRow(t.Context(), "SELECT project_id, count_id, ts, upstream, calls, failed FROM upstream_counts").
		Scan(&got.Project, &got.ID, &got.Time, &got.Upstream, &got.Calls, &got.Failed)
	got.Time = got.Time.UTC()
	if err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

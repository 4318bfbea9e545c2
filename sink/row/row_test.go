package row_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

var update = flag.Bool("update", false, "rewrite the golden records")

func example(tb testing.TB) row.Call {
	tb.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"team":{"instructions":"Which team?","options":["billing","sales"]}}`))
	if err != nil {
		tb.Fatal(err)
	}
	q := asked[0].Question
	return row.Call{
		Project: uuid.UUID{1}, RequestID: uuid.UUID{2}, Time: time.UnixMicro(1_700_000_000_123_456),
		Format: wire.SystemOne, ModelRequested: "m", ModelServed: "m-1", LatencyMS: row.Some(1.5),
		ExternalRef: "ticket 7", Tags: []row.Tag{{Key: "é", Value: "\x00"}},
		Session: "run 1", TraceID: "4bf92f3577b34da6a3ce929d0e0e4736", SpanID: "00f067aa0ba902b7", KeyID: uuid.UUID{10},
		StateHash: row.Some([32]byte{3}), RawState: []byte(`"hi"`),
		Decisions: []row.Decision{{
			ID: uuid.UUID{4}, Question: q, QuestionName: "team", Probabilities: []float64{0.25, 0.75}, ShadowOf: uuid.UUID{5}, Stage: 2,
			InputTokens: row.Some[uint32](6), CachedTokens: row.Some[uint32](0), OutputTokens: row.Some[uint32](7), CostUSD: row.Some(0.5),
			Verdict: "ESCALATE", VerdictReason: "why", Scalar: row.Some(0.7), GuaranteeStatus: "certified",
			PolicyVersion: 8, PolicyFingerprint: "print", Audit: true, ActionTaken: "BLOCK", ActionSource: "audit",
		}, {ID: uuid.UUID{9}, Question: q, Probabilities: []float64{}}},
	}
}

func golden(t *testing.T, path string, record []byte) (r row.Record) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, record, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(record, want) {
		t.Fatalf("the record differs from %s (%v)", path, err)
	}
	for n := range record {
		if r.Decode(record[:n]) == nil {
			t.Fatalf("decoded the first %d of %d bytes", n, len(record))
		}
	}
	for _, bad := range [][]byte{append(bytes.Clone(record), 0), append([]byte{record[0], record[1] + 1}, record[2:]...), {99, 1}} {
		if r.Decode(bad) == nil {
			t.Fatalf("decoded %q", bad)
		}
	}
	if err := r.Decode(record); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCall(t *testing.T) {
	c := example(t)
	q := c.Decisions[0].Question
	r := golden(t, "testdata/call.bin", row.AppendCall(nil, &c))

	c.Decisions[0].Question, c.Decisions[1].Question = nil, nil
	if r.Kind != row.KindCall || !reflect.DeepEqual(r.Call, c) {
		t.Errorf("got  %+v\nwant %+v", r.Call, c)
	}
	want := []row.Derived{
		{QuestionID: q.ID(), FamilyID: q.FamilyID(), Type: wire.Choice, TopJSON: `"sales"`, TopProbability: row.Some(0.75)},
		{QuestionID: q.ID(), FamilyID: q.FamilyID(), Type: wire.Choice},
	}
	if !reflect.DeepEqual(r.Derived, want) {
		t.Errorf("got  %+v\nwant %+v", r.Derived, want)
	}
}

func TestReleasedCall(t *testing.T) {
	released, err := os.ReadFile("testdata/released-call.bin")
	if err != nil {
		t.Fatal(err)
	}
	c := example(t)
	var r row.Record // which first holds what the released record lacks
	if err := errors.Join(r.Decode(row.AppendCall(nil, &c)), r.Decode(released)); err != nil {
		t.Fatal(err)
	}
	c.Decisions[0].Question, c.Decisions[1].Question = nil, nil
	c.Session, c.TraceID, c.SpanID, c.KeyID, c.Decisions[0].Stage = "", "", "", uuid.Nil, 0
	if !reflect.DeepEqual(r.Call, c) {
		t.Errorf("got  %+v\nwant %+v", r.Call, c)
	}
}

var failure = row.Failure{Upstream: "default", QuestionNames: []string{"team", "é"}, Status: 504, Reason: "deadline"}

func TestFailure(t *testing.T) {
	c := example(t)
	r := golden(t, "testdata/failure.bin", row.AppendFailure(nil, &c, &failure))
	c.StateHash, c.RawState, c.Decisions = row.Optional[[32]byte]{}, nil, nil
	if r.Kind != row.KindFailure || !reflect.DeepEqual(r.Call, c) || !reflect.DeepEqual(r.Failure, failure) {
		t.Errorf("got  %+v %+v\nwant %+v %+v", r.Call, r.Failure, c, failure)
	}
}

func TestDefinition(t *testing.T) {
	c := example(t)
	q := c.Decisions[0].Question
	r := golden(t, "testdata/definition.bin", row.AppendDefinition(nil, c.Project, q))
	want := row.Definition{Project: c.Project, QuestionID: q.ID(), FamilyID: q.FamilyID(), Type: wire.Choice, JSON: q.Definition()}
	if r.Kind != row.KindDefinition || r.Definition != want {
		t.Errorf("got  %+v\nwant %+v", r.Definition, want)
	}
}

func FuzzDecode(f *testing.F) {
	c := example(f)
	f.Add(row.AppendCall(nil, &c))
	f.Add(row.AppendFailure(nil, &c, &failure))
	f.Add(row.AppendDefinition(nil, c.Project, c.Decisions[0].Question))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r row.Record
		_ = r.Decode(data)
		if n := len(r.Call.Decisions); n != len(r.Derived) || n > len(data)/16 || len(r.Call.Tags) > len(data) {
			t.Fatalf("%d bytes gave %d decisions, %d derived and %d tags", len(data), n, len(r.Derived), len(r.Call.Tags))
		}
	})
}

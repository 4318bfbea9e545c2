package wire_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

func TestLabelJSON(t *testing.T) {
	for text, want := range map[string]wire.Label{
		`true`: wire.BoolLabel(true), `"true"`: wire.StringLabel("true"), `2.0`: wire.LevelLabel(2),
		`"e\u0301\""`: wire.StringLabel(`é"`), `""`: wire.StringLabel(""), `null`: {},
	} {
		var got, again wire.Label
		if err := got.UnmarshalJSON([]byte(text)); err != nil || got != want {
			t.Errorf("%s gave %s, %v", text, got.JSON(), err)
		}
		if err := again.UnmarshalJSON([]byte(got.JSON())); err != nil || again != want {
			t.Errorf("%s came back as %s, %v", text, again.JSON(), err)
		}
	}
	for _, text := range []string{`-1`, `0.5`, `10`, `[]`, `{}`, `nul`, ``} {
		if err := new(wire.Label).UnmarshalJSON([]byte(text)); err == nil {
			t.Errorf("%s passed as a label", text)
		}
	}
}

func TestDecisionIDsSortByTime(t *testing.T) {
	var last uuid.UUID
	for i := range 3000 {
		at := time.Unix(1_800_000_000, int64(i)*1000)
		id := wire.NewDecisionID(at)
		if id.Version() != 7 || id.Variant() != uuid.RFC4122 || time.Unix(id.Time().UnixTime()).UnixMilli() != at.UnixMilli() {
			t.Fatalf("%s is not a UUIDv7 of %v", id, at)
		}
		if bytes.Compare(last[:], id[:]) >= 0 {
			t.Fatalf("%s does not sort after %s", id, last)
		}
		last = id
	}
}

func TestAppendID(t *testing.T) {
	for b := range 256 {
		var id uuid.UUID
		for i := range id {
			id[i] = byte(b + 37*i)
		}
		if got := wire.AppendID([]byte("x"), id); string(got) != "x"+id.String() {
			t.Errorf("got %s, want x%s", got, id)
		}
	}
}

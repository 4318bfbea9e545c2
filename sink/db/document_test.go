package db_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

var key = db.Key{Kind: "kind", Project: uuid.New(), ID: "it's\\ \x00 ?"}

func swap(t *testing.T, d *db.DB, key db.Key, version uint64, body string) db.Document {
	t.Helper()
	doc, err := d.Swap(t.Context(), db.Document{Key: key, Version: version, Body: []byte(body)})
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func expect(t *testing.T, d *db.DB, want db.Document) {
	t.Helper()
	if got, err := d.Get(t.Context(), want.Key); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("Get = version %d %.40q, %v; want version %d %.40q", got.Version, got.Body, err, want.Version, want.Body)
	}
}

func TestSwapNeedsTheCurrentVersion(t *testing.T) {
	d := chtest.DB(t)
	if _, err := d.Get(t.Context(), key); !errors.Is(err, db.ErrNotFound) {
		t.Fatal(err)
	}
	swap(t, d, key, 0, "one")
	second := swap(t, d, key, 1, strings.Repeat("longer than any query", 50000))
	for _, version := range []uint64{0, 1, 3} {
		if _, err := d.Swap(t.Context(), db.Document{Key: key, Version: version}); !errors.Is(err, db.ErrConflict) {
			t.Errorf("swap at version %d: %v", version, err)
		}
	}
	expect(t, d, second)
}

func TestEightWritersHaveOneWinner(t *testing.T) {
	for _, window := range []int{10000, 0} {
		d := chtest.DB(t)
		exec(t, d, "ALTER TABLE documents MODIFY SETTING non_replicated_deduplication_window = ?", window)
		for version := range uint64(6) {
			winners := make(chan db.Document, 8)
			var writers sync.WaitGroup
			for writer := range 8 {
				writers.Go(func() {
					doc, err := d.Swap(t.Context(), db.Document{Key: key, Version: version, Body: fmt.Append(nil, writer)})
					if err == nil {
						winners <- doc
					} else if !errors.Is(err, db.ErrConflict) {
						t.Error(err)
					}
				})
			}
			writers.Wait()
			if len(winners) != 1 {
				t.Fatalf("window %d, version %d: %d winners", window, version, len(winners))
			}
			expect(t, d, <-winners)
		}
	}
}

func TestStaleWriterLosesAfterItsTokenIsForgotten(t *testing.T) {
	d := chtest.DB(t)
	exec(t, d, "ALTER TABLE documents MODIFY SETTING non_replicated_deduplication_window = 2")
	first := swap(t, d, key, 0, "first")
	for version := range uint64(5) {
		swap(t, d, db.Key{Kind: "other"}, version, "")
	}
	if err := d.Claim(t.Context(), db.Document{Key: key, Version: 1, Body: []byte("a stale one")}); !errors.Is(err, db.ErrConflict) {
		t.Fatal(err)
	}
	if n := one[uint64](t, d, "SELECT count() FROM documents WHERE kind = ?", key.Kind); n != 2 {
		t.Fatalf("%d rows: the token was not forgotten", n)
	}
	expect(t, d, first)
	exec(t, d, "OPTIMIZE TABLE documents FINAL")
	expect(t, d, first)
}

func TestSwapOutlivesASpentToken(t *testing.T) {
	d := chtest.DB(t)
	swap(t, d, key, 0, "lost")
	exec(t, d, "DELETE FROM documents WHERE true") // the token stays, as after a crash
	expect(t, d, swap(t, d, key, 0, "kept"))
}

func TestUpdate(t *testing.T) {
	d := chtest.DB(t)
	var writers errgroup.Group
	for range 8 {
		writers.Go(func() error {
			_, err := db.Update(t.Context(), d, key, func(n *int, exists bool) error {
				if exists != (*n > 0) {
					return fmt.Errorf("exists is %t at %d", exists, *n)
				}
				*n++
				return nil
			})
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	refusal := errors.New("no")
	if _, err := db.Update(t.Context(), d, key, func(n *int, _ bool) error { *n = 0; return refusal }); !errors.Is(err, refusal) {
		t.Errorf("a refused change: %v", err)
	}
	if n, err := db.Update(t.Context(), d, key, func(*int, bool) error { return nil }); n != 8 || err != nil {
		t.Errorf("no change: %d, %v", n, err)
	}
	expect(t, d, db.Document{Key: key, Version: 8, Body: []byte("8")})
}

func TestUpdateStartsAgainAfterRivals(t *testing.T) {
	d := chtest.DB(t)
	add := func(n *int, _ bool) error { *n++; return nil }
	rivals := []int{1, 2, 0} // how many write during each run of the change
	n, err := db.Update(t.Context(), d, key, func(n *int, _ bool) error {
		for range rivals[0] {
			if _, err := db.Update(t.Context(), d, key, add); err != nil {
				return err
			}
		}
		rivals = rivals[1:]
		*n += 10
		return nil
	})
	if n != 13 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	expect(t, d, db.Document{Key: key, Version: 4, Body: []byte("13")})
}

func TestListAndChanged(t *testing.T) {
	d := chtest.DB(t)
	swap(t, d, key, 0, "old")
	a := swap(t, d, key, 1, "a")
	b := swap(t, d, db.Key{Kind: key.Kind, Project: key.Project, ID: "z"}, 0, "b")
	c := swap(t, d, db.Key{Kind: "other", Project: key.Project}, 0, "c")
	swap(t, d, db.Key{Kind: "unwatched", Project: key.Project}, 0, "d")

	for project, want := range map[uuid.UUID][]db.Document{key.Project: {a, b}, uuid.Nil: nil} {
		if got, err := d.List(t.Context(), key.Kind, project); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("List(%s) = %v, %v", project, got, err)
		}
	}
	for name, tt := range map[string]struct {
		known map[db.Key]uint64
		want  []db.Document
	}{
		"nothing known":    {nil, []db.Document{a, b, c}},
		"one behind":       {map[db.Key]uint64{a.Key: 1, b.Key: 1, c.Key: 1}, []db.Document{a}},
		"versions swapped": {map[db.Key]uint64{a.Key: 1, b.Key: 2, c.Key: 1}, []db.Document{a, b}},
		// nil and not empty: the bodies were not read.
		"up to date": {map[db.Key]uint64{a.Key: 2, b.Key: 1, c.Key: 1, {Kind: "unwatched"}: 7}, nil},
	} {
		if got, err := d.Changed(t.Context(), tt.known, key.Kind, "other"); err != nil || !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

package e2e

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

const replayThreshold = 0.99

// directActions applies the policy to the file with none of the product's code.
func directActions(t *testing.T, file []byte) (replay *mock.Replay, options, actions []string) {
	t.Helper()
	records, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
	check(t, err)
	options = records[0][1:]
	replay = &mock.Replay{Fold: strings.ToLower, Columns: map[string]*mock.Column{}}
	for _, option := range options {
		replay.Columns[option] = new(mock.Column)
	}
	for _, record := range records[1:] {
		replay.Labels = append(replay.Labels, record[0])
		var sum, top float64
		var action string
		for i, cell := range record[1:] {
			p, err := strconv.ParseFloat(cell, 64)
			check(t, err)
			column := replay.Columns[options[i]]
			column.Values = append(column.Values, p)
			sum += p
			if p > top {
				top, action = p, "SELECT:"+options[i]
			}
		}
		if top/sum < replayThreshold {
			action = "ESCALATE"
		}
		actions = append(actions, action)
	}
	return replay, options, actions
}

func realAnswers(t *testing.T, name string) []byte {
	t.Helper()
	file, err := os.ReadFile("../../../shared/data/" + name + ".csv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the real answers are not beside the checkout")
	}
	check(t, err)
	return file
}

func TestRealAnswersAreRelayedGatedAndCounted(t *testing.T) {
	replay, options, actions := directActions(t, realAnswers(t, "cifar10-vgg"))
	if len(actions) != 10_000 || replay.Len() != len(actions) {
		t.Fatalf("the file has %d rows and the replay %d", len(actions), replay.Len())
	}
	request := func(row int) []byte {
		return fmt.Appendf(nil, `{"state":{"row":%d},"questions":{"image":{"options":["%s"]}}}`, row, strings.Join(options, `","`))
	}

	s := newScene(t, mock.Settings{Replay: replay})
	_, err := s.Ask(t.Context(), request(1))
	check(t, err)
	check(t, s.Activate(t.Context(), rig.Policy{Question: "image", Model: mock.DefaultVersion, Threshold: replayThreshold}))

	var calls errgroup.Group
	calls.SetLimit(8)
	want, model := map[string]int{}, s.model.Handler()
	for i, action := range actions {
		want[action]++
		calls.Go(func() error {
			direct := httptest.NewRecorder()
			model.ServeHTTP(direct, httptest.NewRequest(http.MethodPost, traffic.Path, bytes.NewReader(request(i+1))))
			reply, err := s.Ask(t.Context(), request(i+1))
			if err == nil && (reply.Action != action || !bytes.Equal(reply.Body, direct.Body.Bytes())) {
				err = fmt.Errorf("row %d: got %s with %s, want %s with %s", i+1, reply.Action, reply.Body, action, direct.Body)
			}
			return err
		})
	}
	check(t, calls.Wait())

	s.drained()
	var lines []string
	for _, action := range slices.Sorted(maps.Keys(want)) {
		lines = append(lines, fmt.Sprintf("%s\t%d", action, want[action]))
	}
	got := s.sql("SELECT action_taken, count() FROM decisions WHERE action_source = 'policy' GROUP BY 1 ORDER BY 1")
	if want := strings.Join(lines, "\n"); got != want || len(lines) != 1+len(options) {
		t.Errorf("SQL counts\n%s\nand the file gives\n%s", got, want)
	}
}

package wire_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// TestPublishedValues checks the ids and hashes that another implementation of
// the contract publishes.
func TestPublishedValues(t *testing.T) {
	data, err := os.ReadFile("../../shared/cases/published.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the published values are not beside this checkout")
	}
	var published struct {
		Questions []struct {
			Format   wire.Format
			Name     string
			Question json.RawMessage
			ID       string `json:"question_id"`
		} `json:"question_ids"`
		States struct {
			Secret  string
			Project uuid.UUID `json:"project_id"`
			Key     string    `json:"project_key_b64"`
			Cases   []struct {
				State json.RawMessage
				Hash  string `json:"state_hash"`
			}
		} `json:"state_hashes"`
	}
	if err := errors.Join(err, json.Unmarshal(data, &published)); err != nil {
		t.Fatal(err)
	}
	if len(published.Questions) == 0 || len(published.States.Cases) == 0 {
		t.Fatal("found no cases")
	}

	for _, c := range published.Questions {
		raw := fmt.Sprintf("{%q:%s}", c.Name, c.Question)
		if c.Format == wire.OpenAIDecisions {
			raw = fmt.Sprintf("[%s]", c.Question)
		}
		if q := ask(t, c.Format, raw)[0].Question; q.ID() != c.ID {
			t.Errorf("%s has the id %s, want %s", q.Definition(), q.ID(), c.ID)
		}
	}

	key := wire.ProjectKey(published.States.Secret, published.States.Project)
	if got := base64.StdEncoding.EncodeToString(key); got != published.States.Key {
		t.Errorf("project key = %s, want %s", got, published.States.Key)
	}
	for _, c := range published.States.Cases {
		sum, err := wire.NewStateHasher(key).Sum(c.State)
		if got := hex.EncodeToString(sum[:]); err != nil || got != c.Hash {
			t.Errorf("hash of %s = %s, %v; want %s", c.State, got, err, c.Hash)
		}
	}
}

func ask(tb testing.TB, f wire.Format, raw string) []wire.Asked {
	tb.Helper()
	asked, err := wire.ParseQuestions(f, []byte(raw))
	if err != nil {
		tb.Fatalf("parsing %s: %v", raw, err)
	}
	return asked
}

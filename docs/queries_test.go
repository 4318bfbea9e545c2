package docs

import (
	"strings"
	"testing"
)

func TestEveryQueryOfThePageIsFound(t *testing.T) {
	queries := Queries()
	if blocks := strings.Count(queriesPage, "```sql"); len(queries) != blocks || blocks == 0 {
		t.Fatalf("the page has %d queries, and %d were found; give each a heading of its own", blocks, len(queries))
	}
	for _, q := range queries {
		if !strings.Contains(queriesPage, "```sql\n"+q.SQL+"\n```") || strings.Contains(q.Note, "](") || strings.Contains(q.Note, "`") {
			t.Errorf("%q was read as %q, with the note %q", q.Title, q.SQL, q.Note)
		}
	}
}

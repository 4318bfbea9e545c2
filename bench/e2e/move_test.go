package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/engine"
)

func TestTheDocumentedMoveToAServerKeepsEverything(t *testing.T) {
	s := newScene(t, mock.Settings{})
	s.activate()
	ids := s.gated(20, "X-Trimset-External-Ref", "case")
	s.teach(`{"spam":{"type":"noul"}}`, 10)

	manual, err := os.ReadFile("../../docs/operations.md")
	check(t, err)
	old, err := engine.ReadAccess(filepath.Join(s.DataDir, "engine"))
	check(t, err)
	server := chtest.Start(t)
	server.DB()
	login := func(a engine.Access) string { return fmt.Sprintf("http://trimset:%s@%s", a.Password, a.HTTPAddr()) }
	move := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", regexp.MustCompile(`(?s)for table in .*?done`).FindString(string(manual)))
	move.Env = append(os.Environ(), "OLD="+login(old), "NEW="+login(server.Access()))
	if out, err := move.CombinedOutput(); err != nil {
		t.Fatalf("copying the tables: %v\n%s", err, out)
	}

	check(t, s.Stop())
	secret, err := os.ReadFile(filepath.Join(s.DataDir, "secret"))
	check(t, err)
	check(t, os.RemoveAll(s.DataDir))
	s.Env = []string{"TRIMSET_CLICKHOUSE_DSN=" + server.DSN(), "TRIMSET_SECRET=" + strings.TrimSpace(string(secret))}
	check(t, s.Restart(t.Context()))
	ids = append(ids, s.gated(1)...)
	s.drained()
	s.expectExactly(ids)
	if got := s.sql("SELECT (SELECT count() FROM labeled_decisions), (SELECT count() FROM decision_refs), (SELECT count() FROM questions)"); got != "10\t20\t2" {
		t.Errorf("the labels, references and questions number %q", got)
	}
}

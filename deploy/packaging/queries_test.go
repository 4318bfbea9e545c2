//go:build dist

package packaging_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"go.yaml.in/yaml/v3"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

var (
	selector = regexp.MustCompile(`\b(?:trimset|process|go)_\w+(?:\{[^}]*\})?`)
	limit    = regexp.MustCompile(` (?:>|==) [\d.]+$`)
)

// queries returns those of the dashboard and of the rules, and every selector in them.
// A rule is taken without its limit, which a healthy gateway does not pass.
func queries(t *testing.T, deploy string) (all []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal(read(t, filepath.Join(deploy, "grafana-dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$job", "trimset", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, variables.Replace(target.Expr))
		}
	}
	var rules struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	check(t, yaml.Unmarshal(read(t, filepath.Join(deploy, "prometheus-rules.yaml")), &rules))
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			all = append(all, limit.ReplaceAllString(rule.Expr, ""))
		}
	}
	if len(dashboard.Panels) == 0 || len(rules.Groups) == 0 {
		t.Fatal("there are no panels, or no rules")
	}
	return append(all, selector.FindAllString(strings.Join(all, "\n"), -1)...)
}

// startPrometheus returns the URL of one that scrapes g. It does not start if a rule or its text is malformed.
func startPrometheus(t *testing.T, g *rig.Gateway, deploy string) string {
	t.Helper()
	dir := t.TempDir()
	config := fmt.Sprintf(`{rule_files: [%q], scrape_configs: [{job_name: trimset, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]}`,
		filepath.Join(deploy, "prometheus-rules.yaml"), strings.TrimPrefix(g.URL, "http://"))
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())

	var log rig.Output
	cmd := exec.Command("prometheus", "--web.listen-address", free.Addr().String())
	cmd.Dir, cmd.Stderr = dir, &log
	prometheus, err := rig.Spawn(cmd)
	check(t, err)
	t.Cleanup(func() { _ = prometheus.End(os.Kill) })
	check(t, rig.Until(t.Context(), 5*time.Minute, "Prometheus to start", func() (bool, error) {
		if prometheus.Exited() {
			return false, fmt.Errorf("it ended: %s", &log)
		}
		return strings.Contains(log.String(), "ready to receive"), nil
	}))
	return "http://" + free.Addr().String()
}

func selects(prometheus, query string) (bool, error) {
	response, err := http.PostForm(prometheus+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	var reply struct {
		Error string
		Data  struct{ Result []struct{ Value [2]any } }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return false, err
	}
	if reply.Error != "" {
		return false, fmt.Errorf("prometheus says: %s", reply.Error)
	}
	return len(reply.Data.Result) > 0 && reply.Data.Result[0].Value[1] != "NaN", nil
}

func queriesSelectSomething(t *testing.T, g *rig.Gateway, deploy string) {
	t.Helper()
	// An error's series appears with the first of its code.
	if _, err := g.Ask(t.Context(), traffic.Request("a stranger's call"), "X-Trimset-Key", "none"); err == nil {
		t.Fatal("a call with no key was relayed")
	}
	prometheus := startPrometheus(t, g, deploy)
	for _, query := range queries(t, deploy) {
		check(t, rig.Until(t.Context(), 5*time.Minute, query+" to select something", func() (bool, error) {
			found, err := selects(prometheus, query)
			if !found && err == nil {
				// A rate takes calls between two scrapes.
				_, err = g.Ask(t.Context(), traffic.Request("another call"))
				time.Sleep(time.Second)
			}
			return found, err
		}))
	}
}

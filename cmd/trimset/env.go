package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
)

const (
	envPrefix          = "TRIMSET_"
	maxSecretFileBytes = 64 << 10
)

var (
	// secretVariables may each be given as a file instead, by the same name and _FILE.
	secretVariables = []string{"TRIMSET_SECRET", "TRIMSET_ADMIN_KEY", "TRIMSET_CLICKHOUSE_DSN", "TRIMSET_SQL_READER", "TRIMSET_KEY", "TRIMSET_MOCK_KEY"}
	// So may these. The URL of a Slack channel is its credential.
	namedSecret = regexp.MustCompile(`^TRIMSET_(UPSTREAM_\w+_KEY|ALERT_\w+_(SECRET|URL))$`)

	// families are the prefixes under which the operator chooses names. Their own packages check the rest.
	families = []string{"TRIMSET_UPSTREAM_", "TRIMSET_ALERT_"}
	// testVariable is what the tests of trimset and of its SDKs read.
	testVariable = regexp.MustCompile(`^TRIMSET_(TEST_\w+|VECTORS)$`)
)

// loadSecretFiles replaces each NAME_FILE that stands for a secret by NAME, with the file's content.
func loadSecretFiles() error {
	for _, pair := range os.Environ() {
		variable, path, _ := strings.Cut(pair, "=")
		name, isFile := strings.CutSuffix(variable, "_FILE")
		if !isFile || path == "" || !slices.Contains(secretVariables, name) && !namedSecret.MatchString(name) {
			continue
		}
		if os.Getenv(name) != "" {
			return fmt.Errorf("%s and %s: set only one", name, variable)
		}
		value, err := readSecretFile(path)
		if err := cmp.Or(err, os.Setenv(name, value), os.Unsetenv(variable)); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}

// readSecretFile keeps the path out of its errors, since the secret itself may have been put there by mistake.
func readSecretFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot open the file that it names: %w", errors.Unwrap(err))
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxSecretFileBytes+1))
	value := strings.TrimSpace(string(text))
	if err == nil && (value == "" || len(text) > maxSecretFileBytes) {
		err = errors.New("want a file that is not empty, and has at most 64 KiB")
	}
	return value, err
}

// knownVariables returns those of every command, since one environment often serves a gateway and its clients.
func knownVariables(app *kong.Application) (names []string) {
	for _, name := range secretVariables {
		names = append(names, name, name+"_FILE")
	}
	for _, command := range app.Leaves(false) {
		for _, flag := range slices.Concat(command.AllFlags(false)...) {
			names = append(names, flag.Envs...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkVariables fails for each TRIMSET_ variable that has a value and no meaning.
func checkVariables(environ, known []string) (unknown error) {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		inFamily := slices.ContainsFunc(families, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if strings.HasPrefix(name, envPrefix) && value != "" && !inFamily && !slices.Contains(known, name) && !testVariable.MatchString(name) {
			unknown = errors.Join(unknown, fmt.Errorf("%s: no such variable; the nearest is %s", name, nearestVariable(name, known)))
		}
	}
	return unknown
}

// nearestVariable favours a shared beginning, since a guessed name mostly goes wrong at its end.
func nearestVariable(name string, known []string) string {
	name = strings.ToUpper(name)
	candidates := slices.Clone(known)
	word, rest, _ := strings.Cut(strings.TrimPrefix(name, envPrefix), "_")
	for _, prefix := range families {
		if levenshtein.ComputeDistance(envPrefix+word+"_", prefix) <= 2 {
			candidates = append(candidates, prefix+cmp.Or(rest, "<NAME>_URL"))
		}
	}
	distance := func(other string) int {
		shared := 0
		for shared < min(len(name), len(other)) && name[shared] == other[shared] {
			shared++
		}
		return levenshtein.ComputeDistance(name, other) - shared
	}
	return slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
}

// withoutServiceLinks drops what Kubernetes sets for a Service named trimset, or trimset-anything.
func withoutServiceLinks(environ []string) []string {
	services := []string{"TRIMSET"}
	for _, pair := range environ {
		name, _, _ := strings.Cut(pair, "=")
		if service, ok := strings.CutSuffix(name, "_SERVICE_HOST"); ok && strings.HasPrefix(service, envPrefix) {
			services = append(services, service)
		}
	}
	return slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		return slices.ContainsFunc(services, func(service string) bool {
			return strings.HasPrefix(pair, service+"_SERVICE_") || strings.HasPrefix(pair, service+"_PORT")
		})
	})
}

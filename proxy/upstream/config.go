// Package upstream sends calls to the models that the operator defined. It
// keeps connections open, chooses among replicas, and sends a call twice only
// where the model cannot have acted on it.
//
// A replica is passed over if it takes no connection in 2 seconds. It is set aside
// for that, for a timeout, or for three failed calls in a row, and then gets calls
// only when no other works. It is probed with GET /v1/models after 1 second and
// then less often, up to 30, and is back at a status under 500, or 501.
//
// A call is repeated when a reused connection ends within a round trip, before any
// byte of a reply. A connection is closed if bytes arrive between calls, after 50
// idle seconds, and when it is a minute old, so that calls follow a change of DNS.
package upstream

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"

	"trimset.dev/trimset/wire"
)

const (
	envPrefix      = "TRIMSET_UPSTREAM_"
	defaultURL     = "http://127.0.0.1:8787"
	maxRevisionLen = 64
)

// Config defines one upstream.
type Config struct {
	Name     string
	URLs     []*url.URL // replicas of one model
	Format   wire.Format
	Key      string         // sent in place of the caller's, for projects that ask for that
	Roots    *x509.CertPool // nil for the system's
	Projects []string       // names or ids of those that may use it; empty for all
	Revision string         // added to the name of the model that served
	Paths    []string       // where it takes decisions, besides hosts.DecisionPaths

	Proxies map[*url.URL]*url.URL // for those URLs that are reached through one
}

var envName = regexp.MustCompile(`^` + envPrefix + `([A-Za-z0-9_]{1,64}?)_(URL|FORMAT|KEY|CA_FILE|PATHS|PROJECTS|REVISION)$`)

// FromEnv reads the TRIMSET_UPSTREAM_<NAME>_* variables, and returns the
// upstreams in order of name. With none, "default" is a model on this machine.
func FromEnv(environ []string) ([]Config, error) {
	byName := make(map[string]*Config)
	for _, pair := range environ {
		variable, value, _ := strings.Cut(pair, "=")
		value = strings.TrimSpace(value)
		if !strings.HasPrefix(variable, envPrefix) || value == "" {
			continue
		}
		match := envName.FindStringSubmatch(variable)
		if match == nil {
			return nil, fmt.Errorf("%s: want %s<NAME>_ and URL, FORMAT, KEY, CA_FILE, PATHS, PROJECTS or REVISION", variable, envPrefix)
		}
		name := strings.ToLower(match[1])
		if byName[name] == nil {
			byName[name] = &Config{Name: name, Format: wire.SystemOne}
		}
		if err := byName[name].set(match[2], value); err != nil {
			return nil, fmt.Errorf("%s: %w", variable, err)
		}
	}
	if len(byName) == 0 {
		return FromEnv([]string{envPrefix + "DEFAULT_URL=" + defaultURL})
	}

	var configs []Config
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if len(byName[name].URLs) == 0 {
			return nil, fmt.Errorf("%s%s_URL: not set, though other variables describe this upstream", envPrefix, strings.ToUpper(name))
		}
		if err := byName[name].findProxies(environ); err != nil {
			return nil, err
		}
		configs = append(configs, *byName[name])
	}
	return configs, nil
}

// findProxies applies HTTPS_PROXY, HTTP_PROXY and NO_PROXY as net/http does.
func (c *Config) findProxies(environ []string) error {
	env := make(map[string]string)
	for _, pair := range environ {
		variable, value, _ := strings.Cut(pair, "=")
		env[variable] = value
	}
	get := func(name string) string { return cmp.Or(env[name], env[strings.ToLower(name)]) }
	proxyOf := (&httpproxy.Config{HTTPSProxy: get("HTTPS_PROXY"), HTTPProxy: get("HTTP_PROXY"), NoProxy: get("NO_PROXY")}).ProxyFunc()
	c.Proxies = make(map[*url.URL]*url.URL)
	for _, u := range c.URLs {
		proxy, err := proxyOf(u)
		if err != nil || proxy != nil && !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
			return fmt.Errorf("%s_PROXY: want an http, https or socks5 URL", strings.ToUpper(u.Scheme))
		}
		if proxy != nil {
			c.Proxies[u] = proxy
		}
	}
	return nil
}

// set reads one variable. Its errors never repeat a value that may be secret.
func (c *Config) set(field, value string) error {
	switch field {
	case "URL":
		for _, text := range list(value) {
			u, err := url.Parse(text)
			if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
				return errors.New("want http:// or https://, a host and at most a path, such as " + defaultURL)
			}
			c.URLs = append(c.URLs, u)
		}
	case "FORMAT":
		c.Format = wire.Format(value)
		if c.Format != wire.SystemOne && c.Format != wire.OpenAIDecisions && c.Format != wire.SGLang {
			return fmt.Errorf("want %s, %s or %s, not %q", wire.SystemOne, wire.OpenAIDecisions, wire.SGLang, value)
		}
	case "KEY":
		c.Key = value
		if !httpguts.ValidHeaderFieldValue(value) {
			return errors.New("a key cannot hold control characters")
		}
	case "CA_FILE":
		return c.addRoots(value)
	case "PATHS":
		paths, err := parsePaths(value)
		c.Paths = paths
		return err
	case "PROJECTS":
		c.Projects = list(value)
		if len(c.Projects) == 0 {
			return errors.New("want names or ids of projects, separated by commas")
		}
	case "REVISION":
		c.Revision = value
		if len(value) > maxRevisionLen {
			return fmt.Errorf("want at most %d bytes", maxRevisionLen)
		}
	}
	return nil
}

func (c *Config) addRoots(path string) error {
	pem, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if c.Roots, err = x509.SystemCertPool(); err != nil {
		return err
	}
	if !c.Roots.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s holds no PEM certificate", path)
	}
	return nil
}

func list(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestAnUnknownVariableIsRefusedWithTheNearest(t *testing.T) {
	known := knownVariables(kong.Must(new(cli)).Model)
	for name, nearest := range map[string]string{
		"TLS_CERT_FILE": "TLS_CERT", "TLS_KEY_FILE": "TLS_KEY", "CLICKHOUSE_URL": "CLICKHOUSE_DSN", "CLICKHOUSE_PORT": "CLICKHOUSE_DSN",
		"DATADIR": "DATA_DIR", "SECERT": "SECRET", "listen": "LISTEN", "UPSTREAMS_A_URL": "UPSTREAM_A_URL", "UPSTREAM": "UPSTREAM_<NAME>_URL",
	} {
		err := checkVariables(withoutServiceLinks([]string{"TRIMSET_" + name + "=hidden"}), known)
		if want := "TRIMSET_" + name + ": no such variable; the nearest is TRIMSET_" + nearest; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	manual, err := os.ReadFile("../../docs/reference/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	environ := []string{"TRIMSET_UNSET=", "OTHER=1"}
	for _, m := range regexp.MustCompile("`(TRIMSET_[A-Z_]*[A-Z])`").FindAllStringSubmatch(string(manual), -1) {
		environ = append(environ, m[1]+"=1")
	}
	for name := range strings.FieldsSeq(`URL KEY VECTORS TEST_SHARDED SERVICE_HOST SERVICE_PORT_HTTP PORT PORT_8800_TCP_ADDR
		CLICKHOUSE_SERVICE_HOST CLICKHOUSE_PORT CLICKHOUSE_PORT_9000_TCP`) {
		environ = append(environ, "TRIMSET_"+name+"=1")
	}
	if err := checkVariables(withoutServiceLinks(environ), known); err != nil {
		t.Error(err)
	}
	if left := withoutServiceLinks([]string{"TRIMSET_UPSTREAM_SERVICE_HOST=1", "TRIMSET_UPSTREAM_PORT=1", "TRIMSET_UPSTREAM_A_URL=1"}); len(left) != 1 {
		t.Errorf("beside a Service named trimset-upstream, the upstreams are read from %v", left)
	}
}

func TestSecretsComeFromFiles(t *testing.T) {
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, c := range []struct{ name, path, plain, want, failure string }{
		{name: "SECRET", path: file("a b\r\n"), want: "a b"},
		{name: "CLICKHOUSE_DSN", path: file("dsn"), want: "dsn"},
		{name: "UPSTREAM_A_B_KEY", path: file("key"), want: "key"},
		{name: "ALERT_OPS_URL", path: file("url"), want: "url"},
		{name: "UPSTREAM_A_CA", path: file("no secret")},
		{name: "SECRET", path: file("one"), plain: "two", failure: "set only one"},
		{name: "SECRET", path: file("\n"), failure: "not empty"},
		{name: "SECRET", path: file(strings.Repeat("x", maxSecretFileBytes+1)), failure: "64 KiB"},
		{name: "ADMIN_KEY", path: "tsa_misplaced", failure: "no such file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			name := "TRIMSET_" + c.name
			t.Setenv(name, c.plain)
			t.Setenv(name+"_FILE", c.path)
			err := loadSecretFiles()
			if c.failure == "" && (err != nil || os.Getenv(name) != c.want) {
				t.Errorf("got %q and %v, want %q", os.Getenv(name), err, c.want)
			}
			if c.failure != "" && (err == nil || !strings.Contains(err.Error(), c.failure) || strings.Contains(err.Error(), c.path)) {
				t.Errorf("got %v, want %q and no path", err, c.failure)
			}
		})
	}
}

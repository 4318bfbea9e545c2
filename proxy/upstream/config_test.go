package upstream_test

import (
	"fmt"
	"strings"
	"testing"

	"trimset.dev/trimset/proxy/upstream"
)

func fromEnv(variables ...string) ([]upstream.Config, error) {
	environ := []string{"PATH=/bin"}
	for _, v := range variables {
		environ = append(environ, "TRIMSET_UPSTREAM_"+v)
	}
	return upstream.FromEnv(environ)
}

func TestFromEnv(t *testing.T) {
	configs, err := fromEnv("Z_URL=http://z", "MY_KEY_URL=https://a/v2, http://[::1]:1", "MY_KEY_KEY=k", "MY_KEY_FORMAT=openai-decisions",
		"MY_KEY_PROJECTS=one, two", "MY_KEY_REVISION=r", "MY_KEY_CA_FILE=", "MY_KEY_PATHS=/a/*/b, /c/")
	const want = "[{my_key [https://a/v2 http://[::1]:1] openai-decisions k <nil> [one two] r [/a/*/b /c/] map[]} {z [http://z] systemone  <nil> []  [] map[]}]"
	if got := fmt.Sprint(configs); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	if configs, err := fromEnv(); err != nil || fmt.Sprint(configs[0].Name, configs[0].URLs) != "default[http://127.0.0.1:8787]" {
		t.Errorf("with no variables: %v, %v", configs, err)
	}
}

func TestBadVariablesAreNamed(t *testing.T) {
	for variable, named := range map[string]string{
		"A_URL=localhost:1": "A_URL", "A_URL=http://u:secret@h": "A_URL", "A_URL=http://h?secret": "A_URL", "A_KEY=secret": "A_URL",
		"A_KEY=secret\nx": "A_KEY", "A_FORMAT=xml": "A_FORMAT", "A_CA_FILE=config.go": "A_CA_FILE", "A_PROJECTS=,": "A_PROJECTS", "URL=http://h": "URL",
		"A_PATHS=decide": "A_PATHS", "A_PATHS=/a/../b": "A_PATHS", "A_PATHS=/a*": "A_PATHS", "A_PATHS=/a?b": "A_PATHS", "A_PATHS=/a//b": "A_PATHS",
		"A_PATHS=/p/a": "A_PATHS", "A_PATHS=,": "A_PATHS",
	} {
		_, err := fromEnv(variable)
		if err == nil || !strings.HasPrefix(err.Error(), "TRIMSET_UPSTREAM_"+named+":") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", variable, err)
		}
	}
}

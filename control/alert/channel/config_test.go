package channel

import (
	"fmt"
	"strings"
	"testing"
)

const testSecret = "whsec_c2l4dGVlbiBvciBtb3JlIGJ5dGVz"

// environ turns "KIND=slack URL=…" into the variables of a channel named ops.
func environ(settings string) (pairs []string) {
	for setting := range strings.FieldsSeq(settings) {
		pairs = append(pairs, envPrefix+"OPS_"+setting)
	}
	return pairs
}

func TestChannelsAreReadInOrderOfName(t *testing.T) {
	channels, err := FromEnv(append(environ("KIND=webhook URL=https://example.com/x?token=1 PROJECTS=a,,b SECRET="+testSecret),
		"TRIMSET_ALERT_ON_CALL_KIND=slack", "TRIMSET_ALERT_ON_CALL_URL=https://example.com/y", "TRIMSET_ALERT_UNSET_URL=", "HOME=/"))
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, c := range channels {
		fmt.Fprintln(&got, c.Name, c.Kind, c.Projects)
	}
	if want := "on_call slack []\nops webhook [a b]\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

var badSettings = map[string]string{
	"URL=https://example.com/hush": "KIND",
	"KIND=hush":                    "KIND",
	"KIND=slack URL=https://example.com CA_FILE=hush":      "CA_FILE",
	"KIND=slack URL=https://example.com CA_FILE=config.go": "CA_FILE",
	"KIND=slack":                                                     "URL",
	"KIND=slack URL=ftp://example.com/hush":                          "URL",
	"KIND=slack URL=https://example.com:99999/hush":                  "URL",
	"KIND=slack URL=https://example.com SECRET=hush":                 "SECRET",
	"KIND=slack URL=https://example.com TO=hush@example.com":         "TO",
	"KIND=slack URL=https://example.com PROJECTS=,":                  "PROJECTS",
	"KIND=slack URL=https://example.com TOKEN=hush":                  "TOKEN",
	"KIND=webhook URL=https://example.com":                           "SECRET",
	"KIND=webhook URL=https://example.com SECRET=whsec_hush":         "SECRET",
	"KIND=email URL=https://example.com":                             "URL",
	"KIND=email URL=smtp://me:hush%zz@example.com":                   "URL",
	"KIND=email URL=smtp://me@example.com":                           "SECRET",
	"KIND=email URL=smtp://me:hush@example.com SECRET=hush":          "SECRET",
	"KIND=email URL=smtp://example.com":                              "FROM",
	"KIND=email URL=smtp://example.com FROM=a@example.com TO=hush":   "TO",
	"KIND=email URL=smtp://example.com FROM=a@example.com TO=team:;": "TO",
}

func TestABadValueIsNamedAndNotRepeated(t *testing.T) {
	for settings, field := range badSettings {
		_, err := FromEnv(environ(settings))
		if err == nil || !strings.HasPrefix(err.Error(), envPrefix+"OPS_"+field+": ") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want an error about %s", settings, err, field)
		}
	}
}

func FuzzFromEnv(f *testing.F) {
	for settings := range badSettings {
		f.Add(settings)
	}
	f.Add("KIND=email URL=smtps://me:pw@example.com FROM=a@example.com TO=b@example.com")
	f.Fuzz(func(t *testing.T, settings string) {
		channels, err := FromEnv(environ(settings))
		if err != nil && !strings.HasPrefix(err.Error(), envPrefix) {
			t.Errorf("the error names no variable: %v", err)
		}
		for _, c := range channels {
			if c.url == nil || (c.Kind == Webhook) != (c.signer != nil) || (c.Kind == Email) != (c.from != nil && len(c.to) > 0) {
				t.Errorf("%s could not send", c.Name)
			}
		}
	})
}

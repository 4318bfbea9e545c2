package main

import (
	"fmt"
	"strings"
)

type variable struct{ name, help string }

// flaglessVariables describes the variables that no flag stands for, in the help of serve and in the reference.
var flaglessVariables = []struct {
	title, introduction string
	variables           []variable
}{
	{
		"Secrets",
		"These have no flags, since other users can see a command line. Add `_FILE`, as in `TRIMSET_KEY_FILE`, to name a file of up to 64 KiB that holds the value. " +
			"That also works for `TRIMSET_CLICKHOUSE_DSN`, `TRIMSET_MOCK_KEY`, an upstream's `_KEY`, and a channel's `_SECRET` and `_URL`.",
		[]variable{
			{"TRIMSET_KEY", "The key with which commands call the gateway."},
			{"TRIMSET_SECRET", "At least 16 characters, which key the hashes of states. Required with a ClickHouse server, and otherwise generated into the data folder."},
			{"TRIMSET_ADMIN_KEY", "The first admin key, in place of a generated one: tsa_ and 32 letters or digits. Ignored once a project exists."},
			{"TRIMSET_SQL_READER", "Another login for /sql on a ClickHouse server, as `https://USER:PASSWORD@HOST:PORT`."},
		},
	},
	{
		"Upstreams",
		"An upstream is a model's address, under a name of up to 64 letters, digits and underscores. With none defined, `default` is `http://127.0.0.1:8787`. " +
			"`HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply to upstreams and alert channels, and a proxy may be `http`, `https` or `socks5`.",
		[]variable{
			{"TRIMSET_UPSTREAM_<NAME>_URL", "The address, with an optional path prefix. Commas separate replicas."},
			{"TRIMSET_UPSTREAM_<NAME>_FORMAT", "`systemone` (the default), `openai-decisions` or `sglang`."},
			{"TRIMSET_UPSTREAM_<NAME>_KEY", "The bearer token for projects whose `upstream.credentials` is `server`."},
			{"TRIMSET_UPSTREAM_<NAME>_CA_FILE", "PEM roots to trust besides the system's."},
			{"TRIMSET_UPSTREAM_<NAME>_PATHS", "Up to 100 more paths to relay, separated by commas. `*` matches one segment."},
			{"TRIMSET_UPSTREAM_<NAME>_PROJECTS", "Names or ids of the only projects that may use it."},
			{"TRIMSET_UPSTREAM_<NAME>_REVISION", "Up to 64 bytes, added to the model's name after `@`. Change it whenever the weights change under one name."},
		},
	},
	{
		"Alert channels",
		"Give the same channels to every gateway with the `api` or `jobs` role.",
		[]variable{
			{"TRIMSET_ALERT_<NAME>_KIND", "`webhook`, `slack` or `email`."},
			{"TRIMSET_ALERT_<NAME>_URL", "An HTTP address, or `smtp://[USER[:PASSWORD]@]HOST[:PORT]` (port 587, with STARTTLS if offered), or `smtps://` (465)."},
			{"TRIMSET_ALERT_<NAME>_SECRET", "A webhook's signing key, of 16 or more bytes in base64, with or without `whsec_` in front. For email, the password, which requires TLS."},
			{"TRIMSET_ALERT_<NAME>_FROM", "The sender of email."},
			{"TRIMSET_ALERT_<NAME>_TO", "Up to 50 recipients, separated by commas."},
			{"TRIMSET_ALERT_<NAME>_CA_FILE", "As for an upstream."},
			{"TRIMSET_ALERT_<NAME>_PROJECTS", "As for an upstream."},
		},
	},
}

// Help is kong's hook for the settings that have no flag.
func (*serveCmd) Help() string {
	var text strings.Builder
	for _, group := range flaglessVariables {
		fmt.Fprintf(&text, "%s. %s\n\n", group.title, group.introduction)
		for _, v := range group.variables {
			fmt.Fprintf(&text, "%s: %s\n\n", v.name, v.help)
		}
	}
	return strings.ReplaceAll(text.String(), "`", "")
}

package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/term"

	"trimset.dev/trimset/cmd/trimset/internal/gateway"
	"trimset.dev/trimset/control"
	"trimset.dev/trimset/control/console"
)

const firstKeysFile = "first-keys.txt"

// welcome hands over the first keys. Any output but a terminal may end in a log, so there they go to a file.
func welcome(out *os.File, config gateway.Config, keys control.FirstKeys, url string) error {
	model := config.Upstreams[0]
	for _, u := range config.Upstreams {
		if u.Name == "default" {
			model = u
		}
	}
	var text []byte
	if config.AdminKey == "" {
		text = fmt.Appendln(text, "Admin key:", keys.Admin)
	}
	text = fmt.Appendf(text, "Proxy key: %s\n\nWith a model at %s (trimset mock is a stand-in), try:\n\n", keys.Proxy, model.URLs[0])
	text = fmt.Appendf(text, "%s\n\nThe console is at %s/console, and takes the admin key.\n", console.FirstCall(url, keys.Proxy, model.Format), url)

	if term.IsTerminal(int(out.Fd())) {
		_, err := fmt.Fprintf(out, "Made the first project. Its keys are shown only this once.\n%s\n", text)
		return err
	}
	path := filepath.Join(config.DataDir, firstKeysFile)
	if err := renameio.WriteFile(path, text, 0o600, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(config.DataDir)); err != nil {
		return err
	}
	fmt.Fprintf(out, "Made the first project. Keep its keys somewhere safe, and remove their file.\nKeys are in %s\n", path)
	return nil
}

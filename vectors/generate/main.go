package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-json"
)

type (
	object = map[string]any
	raw    = json.RawMessage
)

func main() {
	var flags struct {
		Check  bool   `help:"Write nothing, and fail if a file is out of date."`
		Dir    string `default:"vectors" help:"The folder of the vectors."`
		Random int    `help:"Write this many random cases a file instead, to another folder." placeholder:"N"`
	}
	cli := kong.Parse(&flags)
	switch {
	case flags.Random <= 0:
		cli.FatalIfErrorf(write(flags.Dir, statedFiles(), flags.Check))
	case flags.Dir == "vectors":
		cli.Fatalf("--random needs a --dir of its own")
	default:
		cli.FatalIfErrorf(os.MkdirAll(flags.Dir, 0o755))
		cli.FatalIfErrorf(write(flags.Dir, randomFiles(flags.Random), flags.Check))
	}
}

func statedFiles() map[string]any {
	files := examples()
	for name, cases := range map[string][]object{
		"canonical": canonicalCases(), "questions": questionCases(), "states": stateCases(), "answers": answerCases(),
		"fingerprints": fingerprintCases(), "etags": etagCases(), "replies": replyCases(),
	} {
		files[name] = vectorFile(cases)
	}
	files["gate"] = object{"schema": "vectors/1", "bundles": bundles(), "cases": gateCases()}
	return files
}

func vectorFile(cases []object) object { return object{"schema": "vectors/1", "cases": cases} }

func named(name string, c object) object {
	c["name"] = name
	return c
}

func write(dir string, files map[string]any, check bool) error {
	var errs []error
	for name, content := range files {
		var text bytes.Buffer
		ok(json.Indent(&text, encode(content), "", "  "))
		text.WriteByte('\n')
		path := filepath.Join(dir, name+".json")
		if !check {
			errs = append(errs, os.WriteFile(path, text.Bytes(), 0o644))
		} else if old, err := os.ReadFile(path); err != nil || !bytes.Equal(old, text.Bytes()) {
			errs = append(errs, fmt.Errorf("%s is out of date: run go run ./vectors/generate", path))
		}
	}
	return errors.Join(errs...)
}

func encode(v any) raw { return must(json.MarshalWithOption(v, json.DisableHTMLEscape())) }

// ok panics, since every input is written in this package.
func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	ok(err)
	return v
}

// agree holds a computed value to the one that the case states, so that a
// change in the code cannot pass into the vectors unseen.
func agree(name string, computed, stated any) {
	if a, b := encode(computed), encode(stated); !bytes.Equal(a, b) {
		panic(fmt.Sprintf("%s: computed %s, and the case states %s", name, a, b))
	}
}

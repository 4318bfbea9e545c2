package main

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"trimset.dev/trimset/cmd/trimset/internal/manual"
	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/proxy/upstream"
)

var writeReference = flag.Bool("write-reference", false, "write the generated pages of docs/reference")

func TestTheReferenceIsCurrent(t *testing.T) {
	app := kong.Must(new(cli)).Model
	var sections []manual.Section
	for _, group := range flaglessVariables {
		section := manual.Section{Title: group.title, Introduction: group.introduction}
		for _, v := range group.variables {
			section.Variables = append(section.Variables, manual.Variable{Name: v.name, Help: v.help})
		}
		sections = append(sections, section)
	}
	settings, errSettings := manual.Settings(app, sections)
	routes, errRoutes := manual.Routes()
	if err := errors.Join(errSettings, errRoutes); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"commands.md": manual.Commands(app), "settings.md": settings, "routes.md": routes} {
		path := filepath.Join("../../docs/reference", name)
		if *writeReference {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("docs/reference/%s is stale: run make docs", name)
		}
	}
	for _, name := range knownVariables(app) {
		if !strings.Contains(settings, "`"+strings.TrimSuffix(name, "_FILE")+"`") {
			t.Errorf("%s is read, and flaglessVariables does not describe it", name)
		}
	}
}

// The refusal of an unknown ending lists those that are read.
func TestEachVariableOfUpstreamsAndChannelsIsDescribed(t *testing.T) {
	_, errUpstream := upstream.FromEnv([]string{"TRIMSET_UPSTREAM_A_OTHER=1"})
	_, errChannel := channel.FromEnv([]string{"TRIMSET_ALERT_A_OTHER=1"})
	for prefix, refusal := range map[string]error{"TRIMSET_UPSTREAM_<NAME>_": errUpstream, "TRIMSET_ALERT_<NAME>_": errChannel} {
		_, listed, _ := strings.Cut(refusal.Error(), prefix)
		read := regexp.MustCompile(`[A-Z_]+`).FindAllString(listed, -1)
		var described []string
		for _, group := range flaglessVariables {
			for _, v := range group.variables {
				if ending, ok := strings.CutPrefix(v.name, prefix); ok {
					described = append(described, ending)
				}
			}
		}
		if len(read) == 0 || !slices.Equal(read, described) {
			t.Errorf("after %s, %v are read and %v are described", prefix, read, described)
		}
	}
}

var (
	shownCommand = regexp.MustCompile("(?m)(?:^|`|\\| |&& )trimset ([a-z][^`|&\n]*)")
	shownFlag    = regexp.MustCompile(` --([a-z-]+)`)
)

func TestTheManualShowsOnlyRealCommandsAndFlags(t *testing.T) {
	app := kong.Must(new(cli)).Model
	top, _ := filepath.Glob("../../docs/*.md")
	nested, _ := filepath.Glob("../../docs/*/*.md")
	checked := 0
	for _, path := range slices.Concat(top, nested) {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		// Prose may begin a line with the product's name too, so only code is searched.
		code := regexp.MustCompile("(?s)```sh.*?```|`trimset [^`]*`").FindAllString(string(page), -1)
		for _, shown := range shownCommand.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
			checked++
			command := findCommand(app.Node, strings.Fields(shown[1]))
			if command == nil {
				t.Errorf("%s: trimset %s: no such command", path, shown[1])
				continue
			}
			for _, name := range shownFlag.FindAllStringSubmatch(shown[1], -1) {
				if !slices.ContainsFunc(slices.Concat(command.AllFlags(true)...), func(f *kong.Flag) bool { return f.Name == name[1] }) {
					t.Errorf("%s: trimset %s: no flag --%s", path, shown[1], name[1])
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the manual shows no commands")
	}
}

func findCommand(node *kong.Node, words []string) *kong.Node {
	if node.Leaf() || len(words) == 0 {
		return node
	}
	for _, child := range node.Children {
		if child.Name == words[0] || slices.Contains(child.Aliases, words[0]) {
			return findCommand(child, words[1:])
		}
	}
	return nil
}

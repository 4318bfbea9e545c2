package manual_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // A colon marks another site.
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	mention     = regexp.MustCompile(`\bdocs/[\w/-]+\.md(?:#[\w-]+)?`)
	sources     = []string{".go", ".html", ".json", ".py", ".ts", ".yaml", ".env", ".service", ".sh"}
)

func TestLinksAndAnchorsResolve(t *testing.T) {
	broken, err := brokenLinks(os.DirFS("../../../.."))
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range broken {
		t.Error(link)
	}
}

func TestABrokenLinkIsFound(t *testing.T) {
	const folder = "docs/"
	broken, err := brokenLinks(fstest.MapFS{
		folder + "README.md": {Data: []byte("# Top\n[a](a.md#the-sql-user) [b](#top) [c](https://example.com) [d](gone.md) [e](a.md#comment)")},
		folder + "a.md":      {Data: []byte("## The `/sql` user\n```sh\n# comment\n[x](ignored.md)\n```")},
		folder + "alone.md":  {},
		"main.go":            {Data: []byte("// See " + folder + "a.md and " + folder + "old.md.")},
	})
	want := []string{
		folder + "README.md: gone.md leads nowhere", folder + "README.md: a.md#comment leads nowhere",
		"main.go: " + folder + "old.md leads nowhere", folder + "alone.md: the manual's first page does not link to it",
	}
	if err != nil || !slices.Equal(broken, want) {
		t.Errorf("got %q and %v, want %q", broken, err, want)
	}
}

// brokenLinks checks the links of every Markdown file, the pages that source files name, and that the manual lists all its pages.
func brokenLinks(root fs.FS) (broken []string, err error) {
	const index = "docs/README.md"
	listed := map[string]bool{index: true}
	var pages []string
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		isPage := path.Ext(name) == ".md"
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules" || entry.Name() == "dist"):
			return fs.SkipDir
		case entry.IsDir() || !isPage && !slices.Contains(sources, path.Ext(name)):
			return nil
		case isPage && strings.HasPrefix(name, "docs/"):
			pages = append(pages, name)
		}
		text, err := fs.ReadFile(root, name)
		for _, r := range references(name, string(text)) {
			listed[r.file] = listed[r.file] || name == index
			if !r.resolves(root) {
				broken = append(broken, fmt.Sprintf("%s: %s leads nowhere", name, r.written))
			}
		}
		return err
	})
	for _, page := range pages {
		if !listed[page] {
			broken = append(broken, page+": the manual's first page does not link to it")
		}
	}
	return broken, err
}

type reference struct{ written, file, anchor string }

func references(name, text string) (found []reference) {
	if path.Ext(name) == ".md" {
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			file, anchor, _ := strings.Cut(m[1], "#")
			if file == "" {
				file = path.Base(name)
			}
			found = append(found, reference{m[1], path.Join(path.Dir(name), file), anchor})
		}
		text = link.ReplaceAllString(text, "")
	}
	if strings.Contains(text, "docs/") {
		for _, written := range mention.FindAllString(text, -1) {
			file, anchor, _ := strings.Cut(written, "#")
			found = append(found, reference{written, file, anchor})
		}
	}
	return found
}

// resolves makes anchors of headings as GitHub does.
func (r reference) resolves(root fs.FS) bool {
	if r.anchor == "" {
		_, err := fs.Stat(root, r.file)
		return err == nil
	}
	text, _ := fs.ReadFile(root, r.file) // A file that is missing has no headings.
	return slices.ContainsFunc(heading.FindAllStringSubmatch(fenced.ReplaceAllString(string(text), ""), -1), func(m []string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == r.anchor
	})
}

package sheet_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"trimset.dev/trimset/cmd/trimset/internal/sheet"
)

// read gives each row's label and p.
func read(file string, expected ...string) (string, error) {
	r, err := sheet.NewReader(strings.NewReader(file), expected...)
	if err != nil {
		return "", err
	}
	p := r.Column("p")
	if p < 0 {
		return "", fmt.Errorf("no column p in %q", r.Header())
	}
	var out []string
	for row, err := range r.Rows() {
		if err != nil {
			return "", err
		}
		n, err := row.Number(p)
		if err != nil {
			return "", err
		}
		out = append(out, fmt.Sprint(row.Text(r.Column("true_label")), "=", n))
	}
	return strings.Join(out, " "), nil
}

func TestFilesReadLikeTheCleanOne(t *testing.T) {
	const clean = "true_label,p\ncafé,0.25\ndog,0.007\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"clean":          clean,
		"BOM":            "\ufeff" + clean,
		"UTF-16":         utf16,
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(clean, "\n", "\r"),
		"tabs":           strings.ReplaceAll(clean, ",", "\t"),
		"bars":           strings.ReplaceAll(clean, ",", "|"),
		"decimal commas": "true_label;p\ncafé;0,25\ndog;7,0E-3",
		"quoted commas":  "true_label,p\ncafé,\"0,25\"\ndog,\"0,007\"\n",
		"sep line":       "sep=;\r\ntrue_label;p\r\ncafé;0,25\r\ndog;0,007\r\n",
		"percentages":    "true_label,p\ncafé,25%\ndog,0.7 %\n",
		"case, padding":  " True Label , P \n café , 0.25\ndog, \"0.007\"\n",
		"empty cells":    "\n,true_label,p,\n,café,0.25,\n,,,\n\n,dog,0.007,\n,,,\n",
		"titles":         "The \"March\" export,\n\n" + clean,
	} {
		for _, expected := range [][]string{nil, {"p"}} {
			if got, err := read(file, expected...); got != "café=0.25 dog=0.007" {
				t.Errorf("%s, expecting %q: got %q, %v", name, expected, got, err)
			}
		}
	}
}

func TestExpectedNameSettlesTheLayout(t *testing.T) {
	for file, want := range map[string]string{
		"p\n0,25\n0,5\n":                       "=0.25 =0.5",
		"Export, March\ntrue_label,p\ncat,1\n": "cat=1",
	} {
		if got, err := read(file, "p"); got != want {
			t.Errorf("%q: got %q, %v; want %q", file, got, err, want)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{"\n\n", "no header row"},
		{"PK\x03\x04\x00", "not CSV text"},
		{"p,P\n1,1\n", `line 1, column 2: a second column is named "P"`},
		{"Title\n\na,p\nx,high\n", `line 4, column 2 ("p"): "high" is not a number`},
		{"a,p\nx,NaN\n", `"NaN" is not a number`},
		{"a,p\nx,1e999\n", `"1e999" is not a number that can be used`},
		{"a,p\nx\n", `line 2, column 2 ("p"): the cell is empty`},
		{"a,p\nx,0,5\n", "line 2, column 3: the header has only 2 columns"},
		{"a\tp\nx\t1,234\n", "decimals or thousands"},
		{"a,p\ncaf\xe9,1\n", "line 2, column 1: the text is not UTF-8"},
		{"a,p\n\"x\"y,1\n", "line 2, column 3"},
		{"a,p\n\"" + strings.Repeat("x,1\n", 1<<19), "after line 1: a row is longer than 1 MiB"},
	} {
		if _, err := read(c.file, "p"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.file, err, c.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add("sep=;\nTitle\na;p\nx;0,5\n")
	f.Add("\n{\"p\": 0.5}\n{\"P\": \"1\"}")
	f.Add("\xff\xfep\x00\r\x001\x00")
	f.Fuzz(func(t *testing.T, file string) {
		r, err := sheet.NewReader(strings.NewReader(file), "p")
		if err != nil {
			return
		}
		last := 0
		for row, err := range r.Rows() {
			if err != nil {
				return
			}
			if row.Line <= last {
				t.Fatalf("line %d follows line %d", row.Line, last)
			}
			last = row.Line
			for column := range r.Header() {
				if n, err := row.Number(column); err != nil && n != 0 {
					t.Fatalf("got both %v and %v", n, err)
				}
			}
		}
	})
}

package sheet_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	"trimset.dev/trimset/analytics/dataset/sheet"
)

// read gives each row's label and p.
func read(file string, expected ...string) (string, error) {
	return readWith(file, sheet.Options{Expected: expected})
}

func readWith(file string, o sheet.Options) (string, error) {
	r, err := sheet.Open(strings.NewReader(file), o)
	if err != nil {
		return "", err
	}
	defer r.Close()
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
		"gzip":           zipped(clean),
		"R's row names":  "\"true_label\",\"p\"\n\"7\",\"café\",0.25\n\"9\",\"dog\",0.007\n",
		"R's spaces":     "\"true_label\" \"p\"\n\"1\" \"café\" 0.25\n\"2\" \"dog\" 0.007\n",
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

func zipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func TestAnEncodingIsNamedAndNeverGuessed(t *testing.T) {
	for encoding, want := range map[string]string{
		"windows-1252": "café=1", "windows-1251": "cafй=1", "": "name its encoding with encoding", "utf-8": "not UTF-8", "klingon": "is not known",
	} {
		if got := fmt.Sprint(readWith("true_label,p\ncaf\xe9,1\n", sheet.Options{Encoding: encoding})); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", encoding, got, want)
		}
	}
}

func TestARangeIndexOfPandasIsAColumn(t *testing.T) {
	type record struct {
		Note string `parquet:"note"`
	}
	for index, want := range map[string]string{
		`{"kind": "range", "name": "ref", "start": 1001, "stop": 1003, "step": 1}`: "[note ref] 1001 1002",
		`{"kind": "range", "name": "ref", "start": 9, "stop": 5, "step": -3}`:      "[note ref] 9 6",
		`{"kind": "range", "name": "ref", "start": 0, "stop": 3, "step": 1}`:       "[note]  ",
		`{"kind": "range", "name": "Note", "start": 0, "stop": 2, "step": 1}`:      "[note]  ",
		`{"kind": "range", "name": null, "start": 0, "stop": 2, "step": 1}`:        "[note]  ",
		`"note"`: "[note]  ",
	} {
		var file bytes.Buffer
		err := parquet.Write(&file, []record{{"a"}, {"b"}}, parquet.MaxRowsPerRowGroup(1), parquet.KeyValueMetadata("pandas", `{"index_columns": [`+index+`]}`))
		if err != nil {
			t.Fatal(err)
		}
		r, err := sheet.Open(&file, sheet.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(r.Header())
		for row := range r.Rows() {
			got = fmt.Sprint(got, " ", row.Text(1))
		}
		r.Close()
		if got != want {
			t.Errorf("%s: got %q, want %q", index, got, want)
		}
	}
}

func TestParquetReadsAsItsCSVWould(t *testing.T) {
	type score struct {
		Label string  `parquet:"label"`
		Score float64 `parquet:"score"`
	}
	type record struct {
		P      float32            `parquet:"p"`
		ID     int64              `parquet:"id"`
		Label  *string            `parquet:"label,optional"`
		At     time.Time          `parquet:"at,timestamp(microsecond)"`
		List   []float64          `parquet:"list,list"`
		Scores []score            `parquet:"scores,list"`
		Map    map[string]float64 `parquet:"map"`
		Index  int64              `parquet:"__index_level_0__"`
	}
	at := time.Date(2026, 3, 1, 9, 30, 0, 1000, time.UTC)
	var file bytes.Buffer
	err := parquet.Write(&file, []record{
		{0.1, 1 << 60, new("é"), at, []float64{0.25, 0.75}, []score{{"a", 0.9}, {"1", 0.1}}, map[string]float64{"a": 1}, 7},
		{P: 1, At: at},
	}, parquet.MaxRowsPerRowGroup(1))
	if err != nil {
		t.Fatal(err)
	}
	r, err := sheet.Open(strings.NewReader(zipped(file.String())), sheet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	got := []byte(strings.Join(r.Header(), "|"))
	for row, err := range r.Rows() {
		if err != nil {
			t.Fatal(err)
		}
		got = fmt.Append(got, "\n", row.Line)
		for column := range r.Header() {
			got = fmt.Append(got, "|", row.Text(column))
		}
	}
	const want = `p|id|label|at|list|scores|map|
1|0.1|1152921504606846976|é|2026-03-01T09:30:00.000001Z|[0.25,0.75]|[{"label":"a","score":0.9},{"label":"1","score":0.1}]|{"a":1}|7
2|1|0||2026-03-01T09:30:00.000001Z|||{}|0`
	if string(got) != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestExpectedNameSettlesTheLayout(t *testing.T) {
	for file, want := range map[string]string{
		"a;p\nx;1,250.5\nx;1.250,5\nx;1\u00a0250\n": "=1250.5 =1250.5 =1250",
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
		{"a,p\nx,1e999\n", `"1e999" is not a number`},
		{"a,p\nx\n", `line 2, column 2 ("p"): the cell is empty`},
		{"a,p\nx,0,5\n", "line 2, column 3: the header has only 2 columns"},
		{"a\tp\nx\t1,234\n", "decimals or thousands"},
		{"a,p\ncaf\xe9,1\n", "line 2, column 1: the text is not UTF-8"},
		{"a,p\n\"x\"y,1\n", "line 2, column 1: a quote is out of place"},
		{"p,a\n0,5,x\n0,1,y\n", "line 2, column 3: the header has only 2 columns"},
		{zipped("a,p\nx,1\n")[:20], "cut short"},
		{"PAR1\x15\x00", "Parquet file cannot be read"},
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
	f.Add(`[{'p': [1. 2.e-05], "q": {'a': None}}]`)
	f.Add("\xff\xfep\x00\r\x001\x00")
	f.Fuzz(func(t *testing.T, file string) {
		r, err := sheet.Open(strings.NewReader(file), sheet.Options{Expected: []string{"p"}})
		if err != nil {
			return
		}
		defer r.Close()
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
				if text := row.Nested(column); text != nil && !json.Valid(text) {
					t.Fatalf("%q is not JSON", text)
				}
				if n, err := row.Number(column); err != nil && n != 0 {
					t.Fatalf("got both %v and %v", n, err)
				}
			}
		}
	})
}

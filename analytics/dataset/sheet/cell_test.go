package sheet_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/analytics/dataset/sheet"
)

// readDates reads a column twice, as Dates asks, and gives the first time.
func readDates(dates sheet.Dates, column string) (first time.Time, err error) {
	r, err := sheet.Open(strings.NewReader("sep=|\nat\n"+column), sheet.Options{Expected: []string{"at"}})
	if err != nil {
		return first, err
	}
	defer r.Close()
	for range 2 {
		for row, err := range r.Rows() {
			if err != nil {
				return first, err
			}
			at, err := dates.Read(row, 0)
			if err != nil {
				return first, err
			}
			if row.Line == 3 {
				first = at
			}
		}
		if err := dates.Settled(); err != nil {
			return first, err
		}
	}
	return first, nil
}

func TestDatesAsSpreadsheetsWriteThem(t *testing.T) {
	for want, columns := range map[string][]string{
		"2026-08-01T00:00:00Z": {
			"2026-08-01", "2026/8/1", "20260801", "1 Aug 2026", "01-aug-26", "August 1st, 2026", "Sat, 1 Aug 2026", "46235",
			"01/08/2026\n13/08/2026", "8/1/26\n8/13/26", "31.07.2026 22:00 -02", "1785542400", "1785542400000",
		},
		"2026-03-14T15:30:00Z": {
			"2026-03-14T16:30:00+01:00", "2026-03-14 15:30", "2026-03-14T15:30:00.000", "3/14/2026 3:30 pm", "14.03.2026 15:30:00",
			"2026-03-14 15:30:00 UTC", "2026-03-14 15:30:00", "2026-03-14 16:30:00.000+01:00", "2026-03-14 21:00:00 +0530", "46095,645833", "Mar 14, 2026, 3:30:00\u202fPM",
		},
		"2026-03-03T00:00:00Z": {"03/03/2026"},
	} {
		for _, column := range columns {
			if got, err := readDates(sheet.Dates{}, column); err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("%q: got %v, %v, want %s", column, got, err, want)
			}
		}
	}
}

func TestDatesDoNotGuess(t *testing.T) {
	east := time.FixedZone("", 3600)
	for _, c := range []struct {
		dates        sheet.Dates
		column, want string
	}{
		{column: "03/03/2026\n01/02/2026", want: `line 4, column 1 ("at"): "01/02/2026" could have the day or the month first; set date-order`},
		{column: "13/02/2026\n02/13/2026", want: "the other way round from line 3"},
		{column: "2026-02-30", want: "is not a date"},
		{column: "2026", want: "is not a date"},
		{column: "2026-02-03 10:00 EST", want: "is not a date"},
		{sheet.Dates{Order: sheet.MonthFirst}, "01/02/2026", "2026-01-02 00:00"},
		{sheet.Dates{Order: sheet.DayFirst}, "02/13/2026", "does not fit date-order dmy"},
		{sheet.Dates{Zone: east}, "2026-02-03 10:00", "2026-02-03 09:00"},
		{sheet.Dates{Zone: east}, "2026-02-03 10:00Z", "2026-02-03 10:00"},
	} {
		if got := fmt.Sprint(readDates(c.dates, c.column)); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.column, got, c.want)
		}
	}
}

func FuzzDates(f *testing.F) {
	f.Add("Mar 14, 2026, 3:30:00 PM +01")
	f.Add("01/02/26\n13/02/26")
	f.Fuzz(func(t *testing.T, column string) {
		first, err := readDates(sheet.Dates{}, column)
		if err != nil || first.Year() < 1 || first.Year() > 9999 {
			return
		}
		if again, err := readDates(sheet.Dates{}, first.Format("2006-01-02 15:04:05.999999999")); !again.Equal(first) {
			t.Fatalf("%v was read back as %v, %v", first, again, err)
		}
	})
}

func TestJSON(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeff{\"True Label\": true, \"p\": 0.25}\r\n\n{\"p\": \"1\", \"true_label\": null, \"other\": [1]}": "true=0.25 =1",
		`{"true_label": 12345678901234567890, "p": 1}`:                                                        "12345678901234567890=1",
		`{"p": 1}` + "\n" + `{"p": 0, "true_label": "late"}`:                                                  "=1 late=0",
		`{"p": 1, "true_label": NaN}`:                                                                         "=1",
		`{'p': np.float64(0.5), 'true_label': 'it\'s'}`:                                                       "it's=0.5",
		"{\n\"p\": 1\n}\n{\n\"p\": 0\n}":                                                                      "=1 =0",
		`[{"p": 1, "true_label": "}]\""}, {"p": 0}]`:                                                          `}]"=1 =0`,
		"[" + strings.Repeat(`{"p": 1},`, 1<<15) + `{"p": "x"}]`:                                              `row 32769, member "p": "x" is not`,
		`[{"p": 1}, {"p": 0}`:                                                                                 "ends within its array",
		`[{"p": 1}, {"p"`:                                                                                     "ends within an object",
		`[{"p": 1}] [{"p": 1}]`:                                                                               "more after the JSON array",
		"# March\n" + `{"p": 1}`:                                                                              "line 1 is not one whole JSON object",
		`[[1, 2]]`:                                                                                            "each row must be a JSON object",
		`{"p": {"0": 1}, "label": {"0": 1}}`:                                                                  `orient="records"`,
		`{"p": 1}` + "\n" + `{"q": 1}`:                                                                        `line 2, member "p": the cell is empty`,
		`{"p": 1}` + "\n" + `{"p": 1`:                                                                         "line 2 is not one whole JSON object",
		`{"p": 1, "P": 1}`:                                                                                    "a second member",
		`{"p": "` + strings.Repeat("1", 1<<20):                                                                "line 1 is longer than 1 MiB",
	} {
		if got, err := read(file, "true_label", "p"); got != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q: got %q, %v, want %q", file, got, err, want)
		}
	}
}

func FuzzDecimals(f *testing.F) {
	for _, text := range []string{"0.1", "9.99999999999999", "0.30000000000001", "1e-5", "1.", "1..2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := sheet.ParseDecimal(text)
		if want, err := strconv.ParseFloat(text, 64); ok && err == nil && got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

package dataset_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/wire"
)

func TestReferencesAndSessionsAsPandasAndRWriteThem(t *testing.T) {
	q, skip := ask(t, `"type": "noul"`), common{SkipBadRows: true}
	for cells, want := range map[string]string{
		"a NA #N/A None <NA> nan":        "a - - - - -",
		"7001.0 NA 0.0 -5.0 7002,0":      "7001 - 0 -5 7002",
		"99999 1e+05 1.2e+07 1,5e+09":    "99999 100000 12000000 1500000000",
		"9007199254740991.0":             "9007199254740991",
		"1.0 1.1 2.0":                    "1.0 1.1 2.0",
		"007 8.0":                        "007 8.0",
		"1.000 2.000":                    "1.000 2.000",
		"1e+05 1e5":                      "1e+05 1e5",
		"1.0 9007199254740992.0":         "1",
		"7 1.23E+11 1.2e+03 1.23457e+11": "7",

		strings.Repeat("1.0 ", 1000) + "1.1": strings.Repeat("1.0 ", 1000) + "1.1",
		strings.Repeat("1 ", 1000) + "1e+05": strings.Repeat("1 ", 1000) + "100000",
	} {
		file := "external_ref;session;p;label;state\n" + regexp.MustCompile(`(\S+) ?`).ReplaceAllString(cells, "$1;$1;0.5;yes;x\n")
		var got []string
		note := func(ref, session string) string {
			if ref != session {
				t.Errorf("%.60s: the reference is %q and the session %q", cells, ref, session)
			}
			got = append(got, cmp.Or(ref, "-"))
			return ""
		}
		check := func(kind, want string, err error) {
			if err != nil || strings.Join(got, " ") != want {
				t.Errorf("%s %.60s: got %.60s, %v, want %.60s", kind, cells, strings.Join(got, " "), err, want)
			}
			got = nil
		}
		_, _, err := each(t, file, settings{Settings: skip, Model: "m", SessionColumn: "session"}, func(_ *wire.Question, a *dataset.Answer) string {
			return note(a.Ref, a.Session)
		})
		check("answers", want, err)

		examples, err := dataset.OpenExamples(t.Context(), strings.NewReader(file), dataset.ExampleSettings{Settings: skip, Question: q})
		if err == nil {
			err = examples.Each(t.Context(), func(e dataset.Example) error { note(e.Ref, e.Session); return nil })
			examples.Close()
		}
		check("examples", want, err)

		outcomes, err := dataset.OpenOutcomes(t.Context(), strings.NewReader(file), dataset.OutcomeSettings{Settings: skip, Question: q})
		if err == nil {
			err = outcomes.Each(t.Context(), func(o *dataset.Outcome) error { note(o.Ref, o.Ref); return nil })
			outcomes.Close()
		}
		check("outcomes", strings.TrimSpace(strings.ReplaceAll(want+" ", "- ", "")), err)
	}
}

func TestTheReadingSaysHowIDsWereRead(t *testing.T) {
	for file, want := range map[string]string{
		`[{"external_ref": 7001.0, "session": 1e+05, "p": 0.5, "label": 1}, {"external_ref": null, "p": 0.5, "label": 0}]`: "7001 100000;   " +
			"[{[external_ref] the reference, as whole numbers} {[session] the session, as whole numbers}]",
		"external_ref,p,label\n1.0,0.5,1\n2.0,0.5,0\nx,0.5,0": `[{[external_ref] the reference}] ["external_ref" was read as text, since line 4 has "x".`,
		"external_ref;p;label\n7.001;0,5;1":                   `"external_ref" was read as text, so an id such as 7,001 will not match 7001`,
		"external_ref,p,label\n9007199254740992.0,0.5,1":      `line 2, column 1 ("external_ref"): "9007199254740992.0" is too long for a float`,
	} {
		got, r, err := each(t, file, settings{Model: "m"}, func(_ *wire.Question, a *dataset.Answer) string { return a.Ref + " " + a.Session })
		if err != nil {
			got = err.Error()
		} else {
			got = fmt.Sprint(got, " ", r.Columns[2:], " ", r.Doubts)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

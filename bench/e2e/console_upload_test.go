package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/html"
)

// upload previews a file with the page's form, and some fields as names and values in turn.
func (p *webPage) upload(name, content string, typed ...string) *webPage {
	p.t.Helper()
	values := valuesOf(p.root, "preview")
	for i := 0; i < len(typed); i += 2 {
		values.Set(typed[i], typed[i+1])
	}
	values.Del("file")
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name := range values {
		check(p.t, form.WriteField(name, values.Get(name)))
	}
	file, err := form.CreateFormFile("file", name)
	check(p.t, err)
	fmt.Fprint(file, content)
	check(p.t, form.Close())
	response, err := p.client.Post(p.address.String(), form.FormDataContentType(), &body)
	check(p.t, err)
	defer response.Body.Close()
	root, err := html.Parse(response.Body)
	check(p.t, err)
	return &webPage{p.consoleClient, response.StatusCode, response.Request.URL, response.Header, root}
}

func refuseUploads(v *consoleClient) {
	v.t.Helper()
	page := v.get("/upload?question=spam&model=m").shows("up to 750 kB and 100,000 rows")
	// The largest file still fits the form that carries it back.
	largest := ("p,label,note\n" + strings.Repeat("0.9,yes,"+strings.Repeat("x", 991)+"\n", 750))[:750_000]
	page.upload("a.csv", largest).submit("preview").is(200).shows("Rows750")
	page.upload("a.csv", "", "question", "", "timezone", "Mars").is(422).shows("“File” is required", "“Question” is required", "“Time zone” must be")
	for _, tt := range []struct {
		file   string
		status int
		want   string
	}{
		{"p,label\n0.9,yes\n7,no\n0.1,<i>\n", 422, "“Skip bad rows” leaves out such rows"},
		{"p,label,ts\n0.9,yes,2001-01-01\n", 422, "“Days to keep decisions”"},
		{strings.Repeat("0", 750_001), 413, "“File” is larger than 750 kB"},
		{strings.Repeat("0", 1_100_000), 413, "“File” is larger than 750 kB"},
	} {
		if text := textOf(page.upload("a.csv", tt.file).is(tt.status).shows(tt.want).root); strings.Contains(text, " --") {
			v.t.Errorf("a refusal names a flag: %s", text)
		}
	}
}

// pastAnswers returns a file of a calibrated model's answers, and one bad row. Its labels are words that do not say which is yes.
func pastAnswers(rows int) (file string, right int) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().AddDate(0, 0, -3).Truncate(time.Hour)
	var out strings.Builder
	out.WriteString("ts;p;label;shop;<x-note>\n")
	for i := range rows {
		p := []float64{0.02, 0.1, 0.9, 0.98}[random.IntN(4)]
		label := map[bool]string{true: "junk", false: "fine"}[random.Float64() < p]
		if (p > 0.5) == (label == "junk") {
			right++
		}
		fmt.Fprintf(&out, "%s;%v;%s;s%d;x\n", start.Add(time.Duration(i)*time.Second).UTC().Format(time.DateTime), p, label, i%2)
	}
	return out.String() + start.UTC().Format(time.DateTime) + ";high;junk;s0;x\n", right
}

// uploadAnswers goes from the first run's page, and returns the batch's.
func uploadAnswers(s *scene, start *webPage) *webPage {
	s.t.Helper()
	file, right := pastAnswers(600)
	command := s.Command(s.t.Context(), "import", "-", "--question", "spam", "--model", "other",
		"--positive", "junk", "--skip-bad-rows", "--tag-column", "shop", "--timezone", "Asia/Tokyo")
	command.Stdin, command.Env = strings.NewReader(file), append(command.Env, "TRIMSET_URL="+s.URL, "TRIMSET_KEY="+s.AdminKey)
	page := start.follow("Upload past answers with their labels").
		upload("answers.csv", file, "tag-column", "shop", "timezone", "Asia/Tokyo", "positive", "fine", "skip-bad-rows", "yes").is(200).
		shows("no better than guessing", "see “Label that means yes”", "<x-note>passed over", "1 bad row", "Line 602")
	// What was not previewed is not imported.
	page = page.submit("import", "positive", "junk").shows("Nothing is imported yet", "New decisions600", fmt.Sprintf("Accuracy%.3g%%", float64(right)/6))
	if text, stored := textOf(page.root), s.rows("SELECT count() FROM batches"); strings.Contains(text, "guessing") || stored != "0" {
		s.t.Errorf("previews made %s batches, and the last says: %s", stored, text)
	}
	for n := range page.root.Descendants() {
		if encoding, has := attribute(n, "enctype"); has {
			s.t.Errorf("a browser would send the import as %s, and differently each time", encoding)
		}
	}
	batch := page.submit("import").shows("The file is imported", "answers.csv closed", "Labels600")
	if again := page.submit("import"); again.address.Path != batch.address.Path {
		s.t.Errorf("the form, sent twice, led to %s and to %s", batch.address, again.address)
	}

	// An upload takes the command line's rows for its own, and has stored the same.
	if out, err := command.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, out)
	}
	start.get("/upload?question=spam&model=other&positive=junk&skip-bad-rows=yes&timezone=Asia/Tokyo").upload("copy.csv", file).
		shows("600 already imported", "This file adds nothing")
	start.get("/upload?question=spam&model=other&positive=junk&skip-bad-rows=yes&timezone=Asia/Tokyo").upload("edited.csv", strings.Replace(file, ";junk;", ";fine;", 1)).
		is(422).shows("599 rows in common", "withdraw it first", "set “Equal rows” to new").
		submit("preview", "equal-rows", "new").is(200).shows("New decisions600")
	const alike = `SELECT count(), uniqExact(digest) FROM (
		SELECT sum(sipHash64(formatRow('CSV', d.* EXCEPT (decision_id, request_id, model_served)))) AS digest
		FROM labeled_decisions AS d GROUP BY model_served)`
	if got := s.rows(alike); got != "2\t1" {
		s.t.Errorf("the models and their different sets of rows number %s", got)
	}
	return batch
}

func uploadLabels(s *scene, v *consoleClient) {
	s.t.Helper()
	const file = "external_ref,label\norder-1,yes\norder-2,no\n"
	form := v.get("/upload").follow("Labels for earlier calls")
	page := form.upload("late.csv", file, "question", "spma").is(http.StatusUnprocessableEntity).shows("“Question” must be the name or the id")
	page.submit("preview", "question", "spam").shows("Matched1", "Held1", "order-2").submit("import").shows("late.csv closed", "Decisions0", "Labels2")
	if got := s.rows("SELECT label FROM outcomes WHERE external_ref = 'order-1'"); got != "true" {
		s.t.Errorf("the call has the label %q", got)
	}
}

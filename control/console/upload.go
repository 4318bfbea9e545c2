package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/imports"
	"trimset.dev/trimset/control/internal/background"
	"trimset.dev/trimset/control/internal/problem"
)

// The preview's form carries the file back in base64. So a preview stores nothing, and any gateway can take the next step.
const (
	uploadPath = root + "/upload"
	// maxUploadBytes keeps that form within the 1 MiB that a route may be sent.
	maxUploadBytes = 750_000
	// A compressed file is held to what can be imported before a page's time is up.
	maxUnpackedBytes = 16 << 20
	maxUploadRows    = 100_000

	rowsListed = 20
)

func largeFile() error {
	p := problem.TooLarge.Errorf("“File” is larger than %s; compress it with gzip, leave out the columns that are not needed, or use trimset import", humanize.Bytes(maxUploadBytes))
	p.Pointer = "file"
	return p
}

type uploadPage struct {
	*upload
	Answers  *imports.Summary // of a dry run
	Outcomes *imports.Report  // of a dry run
	Reading  *dataset.Reading
	Warnings []string
	Stale    bool // the fields were changed after the last preview, so nothing was imported
}

// Carried returns the file as the text of a field.
func (u *upload) Carried() string { return base64.RawURLEncoding.EncodeToString(u.content) }

// Limits says how large a file may be.
func (*upload) Limits() string {
	return fmt.Sprintf("%s and %s rows (%s once unpacked)", humanize.Bytes(maxUploadBytes), count(maxUploadRows), humanize.IBytes(maxUnpackedBytes))
}

// Faults returns the first of the rows that are skipped.
func (p uploadPage) Faults() []dataset.Fault {
	return p.Reading.Faults[:min(len(p.Reading.Faults), rowsListed)]
}

// Adds reports whether an import would store anything.
func (p uploadPage) Adds() bool {
	return p.Answers != nil && p.Answers.Stored+p.Answers.Labels > 0 || p.Outcomes != nil && p.Outcomes.Matched+p.Outcomes.Held > 0
}

// Sets returns the form with the fields that were filled in, or that a message names, moved to the set in sight.
func (p uploadPage) Sets(v *pageRequest) []fieldset {
	messages := slices.Clone(p.Warnings)
	for _, refusal := range v.Problems() {
		messages = append(messages, refusal.Detail)
	}
	said := strings.Join(messages, "\n")
	sets := make([]fieldset, len(p.Form))
	for i, set := range p.Form {
		sets[i].Legend = set.Legend
		for _, f := range set.Fields {
			place := i
			if f.Value != f.usual() || strings.Contains(said, "“"+f.Label+"”") {
				place = 0
			}
			sets[place].Fields = append(sets[place].Fields, f)
		}
	}
	return slices.DeleteFunc(sets, func(set fieldset) bool { return set.Fields == nil })
}

// usual is what a field of an upload starts with.
func (f field) usual() string {
	if f.Choices == nil {
		return ""
	}
	return f.Choices[0]
}

type unread struct{}

// TooLarge returns a handler of the requests that are too large to be read. It
// gives an upload its page back from routes, and leaves the others to otherwise.
func TooLarge(routes, otherwise fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(ctx *fasthttp.RequestCtx) {
		if string(ctx.URI().PathOriginal()) != uploadPath {
			otherwise(ctx)
			return
		}
		ctx.Request.SetBodyRaw(nil)
		ctx.Request.Header.SetMethod(fasthttp.MethodGet)
		ctx.SetUserValue(unread{}, true)
		routes(ctx)
	}
}

// readMultipart lets field find the entries of a form that has a file. One that cannot be read has none.
func (v *pageRequest) readMultipart() {
	if form, err := v.http.MultipartForm(); err == nil {
		for name, values := range form.Value {
			v.http.PostArgs().Set(name, values[0])
		}
	}
}

// readUpload returns the form even if its file cannot be had.
func readUpload(v *pageRequest) (u *upload, err error) {
	u = &upload{Labels: v.Query("kind") == "labels"}
	u.Form = uploadForm(u.Labels)
	entered := v.Query
	if v.http.IsPost() {
		entered = v.field
	}
	for _, set := range u.Form {
		for i, f := range set.Fields {
			set.Fields[i].Value = cmp.Or(entered(f.Pointer), f.usual())
		}
	}
	name, content, err := sentFile(v)
	switch {
	case len(content) > maxUploadBytes, v.http.UserValue(unread{}) != nil:
		return u, largeFile()
	case err != nil:
		return u, fault("file", "File", "did not arrive whole; choose it again")
	case len(content) > 0:
		u.FileName, u.content = batch.NameAfter(name), content
	}
	return u, nil
}

// sentFile returns the file that was chosen, or else the one that a preview carries.
func sentFile(v *pageRequest) (name string, content []byte, err error) {
	chosen, absent := v.http.FormFile("file")
	if absent != nil {
		content, err = base64.RawURLEncoding.DecodeString(v.field("content"))
		return v.field("file"), content, err
	}
	file, err := chosen.Open()
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	content, err = io.ReadAll(file)
	return chosen.Filename, content, err
}

func (c *Console) showUpload(v *pageRequest) (any, error) {
	u, err := readUpload(v)
	p := uploadPage{upload: u}
	if err == nil && v.http.IsPost() && v.Problem == nil {
		p, err = c.runImport(v, u, true)
		p.Stale = err == nil && v.field("do") == "import" && u.edited(v)
	}
	if err != nil && v.Problem == nil {
		v.refuse(c.Explain(err, uploadPath), err)
	}
	return p, nil
}

func (u *upload) edited(v *pageRequest) bool {
	return slices.ContainsFunc(fieldsOf(u.Form), func(f field) bool { return f.Pointer != "name" && v.changed(f) })
}

// importFile imports only what was previewed. Otherwise, or if nothing is new, the page previews the file anew.
func (c *Console) importFile(v *pageRequest) (string, error) {
	u, err := readUpload(v)
	if err != nil || u.edited(v) {
		return "", err
	}
	done, err := c.runImport(v, u, false)
	if err != nil {
		return "", err
	}
	var added *batch.Batch
	next := url.Values{"done": {"imported"}}
	question, withheld := u.value("question"), false
	if u.Labels {
		added = done.Outcomes.Batch
	} else {
		added, question, withheld = done.Answers.Batch, done.Answers.Question, done.Answers.Withheld > 0
		next.Set("model", done.Answers.Model)
	}
	switch {
	case added == nil && withheld:
		return "", fault("file", "File", "adds nothing, because a deletion covers the time, the reference or the session of its new rows")
	case added == nil:
		return "", nil
	case withheld:
		next.Set("done", "withheld")
	}
	// The rows are stored, and without the question the page only lacks a link.
	if found, err := c.Questions.Find(v.ctx, v.project(), question); err == nil {
		next.Set("question", found.Question.ID())
	}
	return address(root+"/batches/"+added.ID.String(), next), nil
}

func (c *Console) runImport(v *pageRequest, u *upload, dryRun bool) (uploadPage, error) {
	importer := &imports.Importer{
		Gateway: c.ForImports(v.Grant), Batch: cmp.Or(u.value("name"), u.FileName), DryRun: dryRun, Names: u.spell,
		HowToSet: func(_, setting, value string) string {
			return fmt.Sprintf("set %s to %s in the question's settings.", u.spell(sheet.Setting(setting)), value)
		},
	}
	return background.Run(func() (uploadPage, error) {
		if u.Labels {
			return u.importOutcomes(v.ctx, importer)
		}
		return u.importAnswers(v.ctx, importer)
	})
}

func (u *upload) importAnswers(ctx context.Context, importer *imports.Importer) (uploadPage, error) {
	settings, err := u.answerSettings()
	if err != nil {
		return uploadPage{upload: u}, err
	}
	summary, err := importer.Answers(ctx, bytes.NewReader(u.content), settings)
	if err != nil {
		return uploadPage{upload: u}, u.refusal(err)
	}
	return uploadPage{upload: u, Answers: summary, Reading: &summary.Reading, Warnings: summary.Warnings}, nil
}

func (u *upload) importOutcomes(ctx context.Context, importer *imports.Importer) (uploadPage, error) {
	settings, err := u.outcomeSettings()
	if err != nil {
		return uploadPage{upload: u}, err
	}
	report, err := importer.Outcomes(ctx, bytes.NewReader(u.content), settings)
	if err != nil {
		return uploadPage{upload: u}, u.refusal(err)
	}
	return uploadPage{upload: u, Outcomes: report, Reading: &report.Reading, Warnings: report.Warnings}, nil
}

// refusal gives an import's error the form of problems, one for each of its lines.
// One that begins with a field's label, or else is about the file, marks that field.
func (u *upload) refusal(err error) (faults error) {
	if unsent, ok := errors.AsType[imports.UnsentError](err); ok {
		err = unsent.Err
	}
	if _, unknown := errors.AsType[imports.UnknownQuestionError](err); unknown {
		return u.fault("question", "must be the name or the id of one that has been asked")
	}
	if p, ok := errors.AsType[*problem.Error](err); ok {
		whole := *p
		whole.Detail = err.Error()
		return &whole
	}
	if _, ours := errors.AsType[*fs.PathError](err); ours {
		return err // of the temporary folder, which is for the log
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fault("file", "File", "took too long to read; try again, or use trimset import")
	}
	first, rest, _ := strings.Cut(err.Error(), "\n")
	named := func(f field) bool { return strings.HasPrefix(first, "“"+f.Label+"”") }
	p := problem.Invalid.Errorf("“File”: %s", first)
	if fields := fieldsOf(u.Form); slices.ContainsFunc(fields, named) {
		p.Detail, p.Pointer = first, fields[slices.IndexFunc(fields, named)].Pointer
	}
	faults = p
	for line := range strings.Lines(rest) {
		faults = errors.Join(faults, problem.Invalid.Errorf("%s", strings.TrimSpace(line)))
	}
	return faults
}

package console

import (
	"encoding/csv"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/control/batch/imports"
	"trimset.dev/trimset/wire"
)

// uploadForm has what the flags of an import say, under the same names. Its first set is always in sight.
func uploadForm(labels bool) []fieldset {
	column := func(name, label, help string) field { return input(asText, name+"-column", label, help) }
	batchName := input(asText, "name", "Batch name", "Empty: the file's.")
	truth := column("label", "Label column", "If it has none of the usual names.")
	reference := column("ref", "Reference column", "If not external_ref.")
	ignored := column("ignore", "Columns to pass over", "With commas between them.")
	values := []field{
		input(asText, "positive", "Label that means yes", "Where the labels are two other words."),
		input(asText, "options", "Options in order", "With commas, as the file numbers them."),
		input(asText, "count-from", "Number of the first option", "", "", "0", "1"),
		input(asText, "date-order", "Order of dates", "For 01/02/2026: day or month first.", "", "dmy", "mdy"),
		input(asText, "timezone", "Time zone", "Such as Europe/Berlin. Empty: UTC."),
		input(asText, "encoding", "Encoding", "If not UTF-8, such as windows-1252."),
		input(asText, "skip-bad-rows", "Skip bad rows", "", "no", "yes"),
	}
	if labels {
		return []fieldset{
			{"", []field{input(asText, "question", "Question", "Its name or id."), batchName}},
			{"Say which column is which", []field{
				truth, reference, column("id", "Decision id column", "If not decision_id."), column("time", "Time column", "If not observed_at."), ignored,
			}},
			{"Say how the values are written", append([]field{
				input(asText, "label", "Label of every row", "For a file that lists only one kind."),
				input(asText, "source", "Source of the labels", "", "downstream", "human_review", "rule"),
				input(asText, "observed-at", "Date of undated rows", "Such as 2026-01-31. Empty: now."),
			}, values...)},
		}
	}
	return []fieldset{
		{"", []field{
			input(asText, "question", "Question", "Its name or id. A new name makes one."),
			input(asText, "model", "Model", "As its replies name it, unless the file does."),
			batchName,
		}},
		{"Say which column is which", []field{
			truth,
			column("p", "Probability column", "Of yes, of the pick, or of a list or a reply."),
			column("pick", "Pick column", "Where only the pick and its probability were kept."),
			input(asText, "prefix", "Prefix of the options' columns", "Where the file has two such sets."),
			column("time", "Time column", "If not ts."), reference,
			column("model", "Model column", "If not model."),
			column("session", "Session column", "If not session."),
			column("trace", "Trace column", "If not trace_id."),
			column("cost", "Cost column", "In dollars, if not cost_usd."),
			column("latency", "Latency column", "In milliseconds, if not latency_ms."),
			column("tag", "Columns to store as tags", "With commas. A policy can hold for each value."),
			ignored,
		}},
		{"Say how the values are written", append(values,
			input(asText, "logits", "The numbers are logits", "", "no", "yes"),
			input(asText, "answer", "Answer in each reply", "If not that with the question's name."),
			input(asText, "equal-rows", "Equal rows", "With no reference, are rows that another batch has the same cases or new ones?", "", "same", "new"),
		)},
		{"Define a new question", []field{
			input(asText, "type", "Type", "A noul is yes or no. A score's columns are levels, lowest first.", "", "noul", "choice", "score"),
			input(asJSON, "definition", "Definition", "The question in JSON, as your requests have it."),
		}},
	}
}

// An upload is a file and what the form says of it.
type upload struct {
	Labels   bool // of earlier decisions, and not past answers
	Form     []fieldset
	FileName string
	content  []byte
}

func (u *upload) field(name string) field {
	fields := fieldsOf(u.Form)
	if i := slices.IndexFunc(fields, func(f field) bool { return f.Pointer == name }); i >= 0 {
		return fields[i]
	}
	return field{Label: name}
}

func (u *upload) value(name string) string { return u.field(name).Value }

func (u *upload) fault(name, predicate string) error {
	return fault(name, u.field(name).Label, "%s", predicate)
}

// spell gives the label of a field of this form, or of the settings of a question or a project.
func (u *upload) spell(s sheet.Setting) string {
	for _, f := range slices.Concat(fieldsOf(u.Form), settingsFields) {
		if f.Pointer == string(s) || strings.HasSuffix(f.Pointer, "/"+string(s)) {
			return "“" + f.Label + "”"
		}
	}
	return string(s)
}

// list reads names with commas between them, which may be quoted as in CSV.
func (u *upload) list(name string) ([]string, error) {
	if u.value(name) == "" {
		return nil, nil
	}
	line := csv.NewReader(strings.NewReader(u.value(name)))
	line.TrimLeadingSpace = true
	names, err := line.Read()
	if err != nil {
		return nil, u.fault(name, "must be names with commas between them; put one that has a comma or a quotation mark in quotes, as in CSV")
	}
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return names, nil
}

// settings returns those of either kind of file. The error joins the faults of all the fields.
func (u *upload) settings() (s dataset.Settings, faults error) {
	s = dataset.Settings{
		Encoding: u.value("encoding"), SkipBadRows: u.value("skip-bad-rows") == "yes",
		LabelColumn: u.value("label-column"), TimeColumn: u.value("time-column"), RefColumn: u.value("ref-column"),
		Positive: u.value("positive"), DateOrder: sheet.Order(u.value("date-order")),
		MaxRows: maxUploadRows, MaxBytes: maxUnpackedBytes,
	}
	if u.content == nil {
		faults = fault("file", "File", "is required, and must not be empty")
	}
	if u.value("question") == "" {
		faults = errors.Join(faults, u.fault("question", "is required"))
	}
	for _, f := range fieldsOf(u.Form) {
		if f.Choices != nil && !slices.Contains(f.Choices, f.Value) {
			faults = errors.Join(faults, u.fault(f.Pointer, "must be one of those offered"))
		}
	}
	if first, err := strconv.Atoi(u.value("count-from")); err == nil {
		s.CountFrom = &first
	}
	var errIgnored, errOptions, errZone error
	s.IgnoreColumns, errIgnored = u.list("ignore-column")
	s.Options, errOptions = u.list("options")
	s.Zone, errZone = time.LoadLocation(u.value("timezone"))
	if errZone != nil {
		errZone = u.fault("timezone", "must be a name such as Europe/Berlin")
	}
	return s, errors.Join(faults, errIgnored, errOptions, errZone)
}

func (u *upload) answerSettings() (imports.AnswerSettings, error) {
	common, faults := u.settings()
	tags, errTags := u.list("tag-column")
	s := imports.AnswerSettings{EqualRows: imports.EqualRows(u.value("equal-rows")), AnswerSettings: dataset.AnswerSettings{
		Settings: common, Name: u.value("question"), Type: wire.Type(u.value("type")), Model: u.value("model"),
		PColumn: u.value("p-column"), PickColumn: u.value("pick-column"), Prefix: u.value("prefix"), Answer: u.value("answer"), Logits: u.value("logits") == "yes",
		ModelColumn: u.value("model-column"), SessionColumn: u.value("session-column"), TraceColumn: u.value("trace-column"),
		CostColumn: u.value("cost-column"), LatencyColumn: u.value("latency-column"), TagColumns: tags,
	}}
	if definition := u.value("definition"); definition != "" {
		s.Definition = []byte(definition)
	}
	return s, errors.Join(faults, errTags)
}

func (u *upload) outcomeSettings() (imports.OutcomeSettings, error) {
	common, faults := u.settings()
	s := imports.OutcomeSettings{
		OutcomeSettings: dataset.OutcomeSettings{Settings: common, IDColumn: u.value("id-column"), Label: u.value("label")},
		Name:            u.value("question"), Source: u.value("source"), MaxListed: rowsListed,
	}
	if typed := u.value("observed-at"); typed != "" {
		date, err := time.Parse(time.DateOnly, typed)
		if err != nil {
			return s, errors.Join(faults, u.fault("observed-at", "must be a date such as 2026-01-31"))
		}
		s.ObservedAt = date
	}
	return s, faults
}

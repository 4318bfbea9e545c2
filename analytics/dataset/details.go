package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// maxModels is the most that a file may name.
const maxModels = 20

// details are the columns that say more of a call. One that is not used is -1.
type details struct {
	model, session, trace, cost, latency int
	tagObject                            int
	tags                                 []tagColumn

	points, commas bool // mark decimals in the answers or the latencies
}

type tagColumn struct {
	key    string
	column int
}

// A detail is how to find one of those columns.
type detail struct {
	column  *int
	setting sheet.Setting
	chosen  string
	usual   []string
	as      string
	read    func(r sheet.Row, column int, into *Answer) error
}

func (a *Answers) eachDetail() []detail {
	d, s := &a.details, a.set
	return []detail{
		{&d.model, "model-column", s.ModelColumn, []string{"model_served", "model", "model_name"}, "the model", readModel},
		{&d.session, "session-column", s.SessionColumn, []string{"session", "session_id"}, "the session", a.readSession},
		{&d.trace, "trace-column", s.TraceColumn, []string{"trace_id"}, "the trace", readTrace},
		{&d.cost, "cost-column", s.CostColumn, []string{"cost_usd", "cost"}, "the cost in dollars", readCost},
		{&d.latency, "latency-column", s.LatencyColumn, []string{"latency_ms"}, "the latency in milliseconds", a.readLatency},
		{&d.tagObject, "", "", []string{"tags"}, "tags", readTagObject},
	}
}

// chooseDetails takes the columns that the settings name, before any is taken for an option.
func (a *Answers) chooseDetails() (err error) {
	for _, d := range a.eachDetail() {
		if *d.column, err = a.choose(d.setting, d.chosen); err != nil {
			return err
		}
	}
	for _, name := range a.set.TagColumns {
		column, err := a.choose("tag-column", name)
		if column < 0 {
			return cmp.Or(err, a.missing(name, "tag-column"))
		}
		if err := a.addTag(tagKey(name), column); err != nil {
			return err
		}
	}
	return nil
}

func tagKey(name string) string { return strings.Join(strings.Fields(name), "_") }

func (a *Answers) addTag(key string, column int) error {
	tag, err := a.useAsTag(key, column)
	if err == nil {
		a.details.tags = append(a.details.tags, tag)
	}
	return err
}

func (f *file) useAsTag(key string, column int) (tagColumn, error) {
	if !row.IsTagKey(key) {
		return tagColumn{}, fmt.Errorf("%.40q cannot be the key of a tag, which has up to 64 of A-Z, a-z, 0-9 and _.-; rename the column", key)
	}
	f.use(fmt.Sprintf("the tag %q", key), column)
	return tagColumn{key, column}, nil
}

// findDetails takes the columns with a usual name that are left, if their first rows fit it.
func (a *Answers) findDetails(ctx context.Context) error {
	a.findDecimalMarks()
	for _, d := range a.eachDetail() {
		if *d.column < 0 {
			*d.column = a.firstFitting(d)
		}
		if *d.column < 0 {
			continue
		}
		a.readers = append(a.readers, d)
		if d.column != &a.details.session {
			a.use(d.as, *d.column)
		} else if err := a.useAsIDs(ctx, d.as, *d.column); err != nil {
			return err
		}
	}
	for _, column := range a.free() {
		for _, prefix := range []string{"tag_", "tag ", "tag\u00a0", "tag-", "tag.", "tag:", "tags."} {
			if key := tagKey(affix{prefix: prefix}.cut(a.heading(column))); row.IsTagKey(key) {
				_ = a.addTag(key, column) // The key is good.
			}
		}
	}
	if found := a.named("latency"); len(found) > 0 && a.details.latency < 0 {
		a.doubt("%.40q has no unit, and was passed over. If it is in milliseconds, name it with %s.", a.heading(found[0]), a.name("latency-column"))
	}
	return a.findModels(ctx)
}

// firstFitting returns -1 if no column with a usual name fits, and then says why.
func (a *Answers) firstFitting(d detail) int {
	var fault error
	found := a.named(d.usual...)
	for _, column := range found {
		if a.mostly(func(r sheet.Row) bool {
			if sheet.IsBlank(r.Text(column)) {
				return true
			}
			err := d.read(r, column, new(Answer))
			fault = cmp.Or(fault, err)
			return err == nil
		}) {
			return column
		}
	}
	if fault != nil {
		a.doubt("%.40q was passed over, since too few of its cells can be read as %s. See %v.", a.heading(found[0]), d.as, fault)
	}
	return -1
}

// twoWays is a number whose mark may be for decimals or for thousands.
var twoWays = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)

func (a *Answers) findDecimalMarks() {
	d := &a.details
	for _, column := range slices.Concat(a.form.columns, a.named("latency_ms"), []int{d.latency}) {
		for _, r := range a.sample {
			text := r.Text(column)
			if _, ok := sheet.ParseDecimal(text); ok && !twoWays.MatchString(text) {
				d.points, d.commas = d.points || strings.Contains(text, "."), d.commas || strings.Contains(text, ",")
			}
		}
	}
}

// findModels lets the setting rename one model, but not pass off several as one.
func (a *Answers) findModels(ctx context.Context) error {
	named := map[string]bool{}
	if a.details.model >= 0 || a.namesModelInReplies() {
		err := a.survey(ctx, func(r sheet.Row) {
			var out Answer
			a.readCall(r, &out)
			if !sheet.IsBlank(r.Text(a.details.model)) {
				_ = readModel(r, a.details.model, &out) // A later pass tells its fault.
			}
			if out.Model != "" && len(named) <= maxModels {
				named[out.Model] = true
			}
		})
		if err != nil {
			return err
		}
	}
	a.Models = slices.Sorted(maps.Keys(named))
	switch given := a.set.Model; {
	case given == "" && len(named) == 0:
		return fmt.Errorf("the file does not say which model answered; name it with %s", a.name("model"))
	case given != "" && len(named) > 1:
		return fmt.Errorf("the file names the models %.40q, and a guarantee is for one; leave out %s to keep them apart, or pass over their column with %s",
			few(a.Models), a.name("model"), a.name("ignore-column"))
	case len(named) > maxModels:
		return fmt.Errorf("the file names more than %d models; split it", maxModels)
	case given == "":
		return nil
	case len(named) == 1 && !named[given]:
		a.doubt("The file names the model %.40q, and its rows were stored under %.40q. Live calls count under the name in their replies, so you may want to leave out %s.",
			a.Models[0], given, a.name("model"))
	}
	a.Models = []string{a.set.Model}
	return nil
}

func (a *Answers) namesModelInReplies() bool {
	return a.form.replies != nil && !holds(a.IgnoreColumns, "model")
}

// readCall reads what a whole reply says of its call.
func (a *Answers) readCall(r sheet.Row, out *Answer) {
	if a.form.replies == nil {
		return
	}
	model, cost := a.form.replies.call(r)
	out.CostUSD = row.Optional[float64]{Value: max(cost, 0), Valid: cost >= 0}
	if a.namesModelInReplies() {
		out.Model = model
	}
}

func (a *Answers) readDetails(r sheet.Row, out *Answer) error {
	out.Model, out.Session, out.TraceID, out.Tags = "", "", "", out.Tags[:0]
	out.CostUSD, out.LatencyMS = row.Optional[float64]{}, row.Optional[float64]{}
	a.readCall(r, out)
	for _, d := range a.readers {
		if sheet.IsBlank(r.Text(*d.column)) {
			continue
		}
		if err := d.read(r, *d.column, out); err != nil {
			return err
		}
	}
	for _, t := range a.details.tags {
		if err := addTag(r, t.column, out, t.key, r.Text(t.column)); err != nil {
			return err
		}
	}
	out.Model = cmp.Or(a.set.Model, out.Model)
	if out.Model == "" {
		return r.Errorf(a.details.model, "the model is missing; fill it in, or give all rows one with %s", a.name("model"))
	}
	return nil
}

func limited(r sheet.Row, column int, text, what string, limit int) (string, error) {
	if len(text) > limit && utf8.RuneCountInString(text) > limit {
		return "", r.Errorf(column, "%s has at most %d characters", what, limit)
	}
	return text, nil
}

func readModel(r sheet.Row, column int, out *Answer) (err error) {
	out.Model, err = limited(r, column, r.Text(column), "a model's name", wire.MaxModelLen)
	return err
}

func (f *file) readSession(r sheet.Row, column int, out *Answer) error {
	session, err := f.identifier(r, column)
	if err == nil {
		out.Session, err = limited(r, column, session, "a session", wire.MaxSessionLen)
	}
	return err
}

func readTrace(r sheet.Row, column int, out *Answer) error {
	out.TraceID = strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(r.Text(column), "-", "")), "0x")
	if !row.IsTraceID(out.TraceID) {
		return r.Errorf(column, "%.40q is not the id of a trace, which has 32 hex digits", r.Text(column))
	}
	return nil
}

func readCost(r sheet.Row, column int, out *Answer) error {
	n, ok := sheet.ParseDecimal(strings.TrimSpace(strings.Trim(r.Text(column), "$")))
	if !ok || n < 0 {
		return r.Errorf(column, "%.40q is not a cost in dollars", r.Text(column))
	}
	out.CostUSD = row.Some(n)
	return nil
}

func (a *Answers) readLatency(r sheet.Row, column int, out *Answer) error {
	n, err := r.Number(column)
	if text, d := r.Text(column), &a.details; err == nil && twoWays.MatchString(text) {
		switch point := strings.Contains(text, "."); {
		case point && d.commas && !d.points:
			n = math.Round(1000 * n)
		case point && (d.commas || !d.points && a.sheet.HasSemicolons()), !point && d.points:
			return r.Errorf(column, "the mark in %q could be for decimals or thousands; write the file with one decimal mark, and none for thousands", text)
		}
	}
	if err == nil && n < 0 {
		return r.Errorf(column, "a latency is 0 or more")
	}
	out.LatencyMS = row.Some(n)
	return err
}

func readTagObject(r sheet.Row, column int, out *Answer) error {
	s := injson.New(r.Nested(column))
	if s.Peek() != '{' {
		return r.Errorf(column, `%.40q is not an object such as {"tenant": "acme"}`, r.Text(column))
	}
	for more := s.Enter('{'); more; more = s.Next('}') {
		key := string(s.Key())
		if !row.IsTagKey(key) {
			return r.Errorf(column, "%.40q cannot be the key of a tag, which has up to 64 of A-Z, a-z, 0-9 and _.-", key)
		}
		if err := addTag(r, column, out, key, sheet.Cell(s)); err != nil {
			return err
		}
	}
	return nil
}

// addTag keeps the tags in order. NA is a value here, as a region may be.
func addTag(r sheet.Row, column int, out *Answer, key, value string) error {
	value, err := limited(r, column, value, "a tag", wire.MaxTagValueLen)
	at, found := slices.BinarySearchFunc(out.Tags, key, func(t row.Tag, key string) int { return strings.Compare(t.Key, key) })
	switch {
	case value == "":
		return err
	case found:
		out.Tags[at].Value = value
	case len(out.Tags) == wire.MaxTags:
		return r.Errorf(column, "a row has at most %d tags", wire.MaxTags)
	default:
		out.Tags = slices.Insert(out.Tags, at, row.Tag{Key: key, Value: value})
	}
	return nil
}

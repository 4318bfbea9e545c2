package imports

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/batch/imports/internal/spill"
	"trimset.dev/trimset/sink/store"
)

// maxNamed is how many rows an error names.
const maxNamed = 10

// A census counts a file's rows.
type census struct {
	byAge       map[int]int // by whole days; an undated row is new
	first, last time.Time   // zero if the rows have no dates
	expired     []string    // the first lines that are older than the project keeps
	tagKeys     map[string]bool
}

func (c *census) dated() bool { return !c.first.IsZero() }

func (c *census) add(a *dataset.Answer, now time.Time, retention int) {
	age := 0
	if !a.Time.IsZero() {
		age = max(int(now.Sub(a.Time)/(24*time.Hour)), 0)
	}
	c.byAge[age]++
	if age >= retention && len(c.expired) < maxNamed {
		c.expired = append(c.expired, strconv.Itoa(a.Line))
	}
	if !c.dated() || a.Time.Before(c.first) {
		c.first = a.Time
	}
	if a.Time.After(c.last) {
		c.last = a.Time
	}
	for _, tag := range a.Tags {
		if len(c.tagKeys) < 100 {
			c.tagKeys[tag.Key] = true
		}
	}
}

// from returns how many rows are at least so many days old, and the days that
// it takes to reach past all of them.
func (c *census) from(days int) (rows, reach int) {
	for age, n := range c.byAge {
		if age >= days {
			rows, reach = rows+n, max(reach, age+1)
		}
	}
	return rows, reach
}

// expiry is the error for rows that the gateway would not keep.
func (c *census) expiry(retention int, unit, setting string) error {
	old, reach := c.from(retention)
	lines := c.expired
	if old > len(lines) {
		lines = append(lines, fmt.Sprint(old-len(lines), " more"))
	}
	return fmt.Errorf("the project keeps decisions for %d days, which leaves out %s %s; remove those rows, or raise the project's setting %s to %d or more",
		retention, english.PluralWord(old, unit, ""), english.WordSeries(lines, "and"), setting, reach+1)
}

// plan checks the file, and returns the fates of the rows that add anything. The caller closes those.
func (f *answerFile) plan(ctx context.Context, retention int) (*census, *spill.List[fate], error) {
	rows, stored := newEntries(), newEntries()
	defer rows.Close()
	defer stored.Close()

	c, now := &census{byAge: map[int]int{}, tagKeys: map[string]bool{}}, time.Now()
	hashers := map[string]*hasher{}
	for _, model := range f.Models {
		hashers[model] = newHasher(f.Question, f.group, model)
	}
	err := f.Each(ctx, func(a *dataset.Answer) error {
		if f.im.due() {
			f.im.show("Checking %s %d", f.Unit(), a.Line)
		}
		c.add(a, now, retention)
		rows.Add(entry{
			content: hashers[a.Model].content(a.Probabilities, a.Time, a.Ref), label: checksumOf(a.Label),
			details: detailsOf(a.Session, a.TraceID, a.Tags), place: uint32(rows.Len()), hasRef: a.Ref != "",
		})
		return nil
	})
	if err == nil && len(c.expired) > 0 {
		err = c.expiry(retention, f.Unit(), f.im.Names.Of("retention_days"))
	}
	for _, model := range f.Models {
		if err == nil {
			err = f.recall(ctx, model, c, stored)
		}
	}
	if err := cmp.Or(err, rows.Err(), stored.Err()); err != nil {
		return nil, nil, err
	}
	f.im.show("Finding the new rows")
	fates, err := match(rows, stored, f.shared)
	return c, fates, cmp.Or(err, ctx.Err())
}

// recall adds to stored the earlier imports by a model that rows of the file could equal.
func (f *answerFile) recall(ctx context.Context, model string, c *census, stored *spill.List[entry]) error {
	hashers := map[string]*hasher{f.Question.ID(): newHasher(f.Question, f.group, model)}
	sel := store.Selection{Question: f.group, ModelServed: model}
	if c.dated() {
		sel.From, sel.To = new(c.first.Truncate(time.Second)), new(c.last.Truncate(time.Second).Add(time.Second))
	}
	return f.im.Gateway.Imported(ctx, sel, func(line []byte) error {
		if f.im.due() {
			f.im.show("Comparing with imported row %d", stored.Len())
		}
		var d store.ImportedDecision
		if err := json.Unmarshal(line, &d); err != nil || len(d.Probabilities) != f.Question.Len() {
			return err
		}
		if hashers[d.QuestionID] == nil {
			sibling, err := f.im.Gateway.Question(ctx, d.QuestionID)
			if err != nil {
				return err
			}
			hashers[d.QuestionID] = newHasher(sibling.Definition, f.group, model)
		}
		stored.Add(f.shared.admit(storedEntry(&d, hashers[d.QuestionID], c.dated()), &d))
		return nil
	})
}

// Package importer is the command line's side of an import: its flags, its calls to the API and what it prints.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/imports"
)

// Options are those of either kind of file.
type Options struct {
	Name        string `help:"The name of the batch, by which it can be withdrawn. The default is the file's."`
	Encoding    string `placeholder:"NAME" help:"That of a file which is not UTF-8, such as windows-1252."`
	SkipBadRows bool   `help:"Leave out the rows that cannot be read, and list them."`
	DryRun      bool   `help:"Say how the file is read and what would be added, and store nothing."`

	LabelColumn  string   `xor:"label" placeholder:"NAME" help:"The column of true labels, if it has none of the usual names."`
	RefColumn    string   `placeholder:"NAME" help:"The column of references, if not external_ref."`
	IgnoreColumn []string `sep:"none" placeholder:"NAME" help:"A column to pass over. Repeatable."`

	Positive  string   `placeholder:"WORD" help:"The label that means yes, where the labels are two other words."`
	Listed    []string `name:"options" placeholder:"A,B,C" help:"All the options, in the order by which the file numbers them."`
	CountFrom *int     `placeholder:"0|1" help:"The number of the first option, where the labels do not show it."`

	DateOrder sheet.Order `enum:",dmy,mdy" default:"" help:"How to read 01/02/2026: dmy or mdy."`
	Timezone  string      `default:"UTC" help:"The zone of the file's times that name none, such as Europe/Berlin."`

	zone *time.Location // nil is UTC
}

// Resolve finds the time zone, and names the batch after a file unless it has a name.
func (o *Options) Resolve(path string) (err error) {
	if o.zone, err = time.LoadLocation(o.Timezone); err != nil {
		return fmt.Errorf("--timezone: %w; use a name such as Europe/Berlin", err)
	}
	if o.CountFrom != nil && *o.CountFrom != 0 && *o.CountFrom != 1 {
		return errors.New("--count-from must be 0 or 1")
	}
	for i, option := range o.Listed {
		o.Listed[i] = strings.TrimSpace(option)
	}
	if path == "-" {
		path = "stdin"
	}
	o.Name = cmp.Or(o.Name, batch.NameAfter(filepath.Base(path)))
	return nil
}

func (o Options) settings(timeColumn string) dataset.Settings {
	return dataset.Settings{
		Encoding: o.Encoding, SkipBadRows: o.SkipBadRows,
		LabelColumn: o.LabelColumn, TimeColumn: timeColumn, RefColumn: o.RefColumn, IgnoreColumns: o.IgnoreColumn,
		Positive: o.Positive, Options: o.Listed, CountFrom: o.CountFrom,
		DateOrder: o.DateOrder, Zone: o.zone,
	}
}

func (o Options) importer(api *client.Client) *imports.Importer {
	return &imports.Importer{
		Gateway: gateway{api}, Progress: api.Progress, Batch: o.Name, DryRun: o.DryRun, Names: spell,
		HowToSet: func(question, setting, value string) string {
			return fmt.Sprintf("run: trimset questions set %s %s=%s", display.ShellWord(question), setting, value)
		},
	}
}

// spell gives a flag its dashes. The settings of a project or a question, which have underscores, take none.
func spell(s sheet.Setting) string {
	if strings.Contains(string(s), "_") {
		return string(s)
	}
	return "--" + string(s)
}

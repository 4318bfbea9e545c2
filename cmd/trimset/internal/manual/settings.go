package manual

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

const settingsIntroduction = "The operator configures a gateway with environment variables. A bad value or an unknown `TRIMSET_` name stops the start.\n" +
	"Projects and questions have settings of their own, which are stored in the database and take effect within seconds."

// A Variable is one that no flag stands for.
type Variable struct{ Name, Help string }

// A Section is a group of such variables.
type Section struct {
	Title, Introduction string
	Variables           []Variable
}

// Settings returns the page of every variable, and of the settings of projects and questions.
func Settings(app *kong.Application, sections []Section) (string, error) {
	d, err := readDocument()
	if err != nil {
		return "", err
	}
	p := newPage("Settings", settingsIntroduction)
	p.block("## Variables with flags")
	p.block("The flag is the name in lower case, as `--data-dir` is for `TRIMSET_DATA_DIR`.")
	p.block(flagVariables(app)...)
	for _, section := range sections {
		p.block("## " + section.Title)
		p.block(section.Introduction)
		var items []string
		for _, v := range section.Variables {
			items = append(items, item(code(v.Name), v.Help))
		}
		p.block(items...)
	}

	ofProject, ofQuestion, err := defaults()
	if err != nil {
		return "", err
	}
	for _, s := range []struct {
		title, introduction, schema string
		defaults                    any
	}{
		{"Project settings", "Change one with `trimset projects set retention_days=90`. The value `null` restores the default.", "ProjectSettings", ofProject},
		{"Question settings", "Change one with `trimset questions set fraud review.deadline_days=5`.", "QuestionSettings", ofQuestion},
	} {
		items, err := d.settings("", d.Components.Schemas[s.schema], s.defaults, false)
		if err != nil {
			return "", fmt.Errorf("%s: %w", s.schema, err)
		}
		p.block("## " + s.title)
		p.block(s.introduction)
		p.block(items...)
	}
	return p.String(), nil
}

func flagVariables(app *kong.Application) (items []string) {
	for _, command := range app.Leaves(true) {
		for _, flag := range command.Flags {
			for _, name := range flag.Envs {
				items = append(items, item(code(name), flagHelp(flag)))
			}
		}
	}
	slices.Sort(items)
	return slices.Compact(items)
}

// defaults returns the settings of a new project and a new question, as decoded JSON.
func defaults() (ofProject, ofQuestion any, err error) {
	view, err := new(project.Project).View([]project.Upstream{{Name: "default"}})
	if err != nil {
		return nil, nil, err
	}
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"any": {"type": "noul"}}`))
	if err != nil {
		return nil, nil, err
	}
	settings, err := question.Entry{}.Settings(asked[0].Question)
	if err != nil {
		return nil, nil, err
	}
	text, err := json.Marshal([]any{view.Settings, settings})
	if err != nil {
		return nil, nil, err
	}
	var both [2]any
	err = json.Unmarshal(text, &both)
	return both[0], both[1], err
}

// settings lists the members of an object that have a description. It fails for
// one that has none, unless an object around it is described.
func (d *document) settings(prefix string, object schema, defaults any, covered bool) (items []string, err error) {
	values, _ := defaults.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		help, member := object.Properties[name].Description, d.resolve(object.Properties[name])
		switch {
		case help != "":
			if member.Minimum != nil && member.Maximum != nil {
				help += fmt.Sprintf(" From %v to %v.", *member.Minimum, *member.Maximum)
			}
			items = append(items, item(code(prefix+name), withDefault(help, scalar(values[name]))))
		case !covered && member.Properties == nil:
			err = errors.Join(err, fmt.Errorf("%s%s has no description in the OpenAPI document", prefix, name))
		}
		inner, innerErr := d.settings(prefix+name+".", member, values[name], covered || help != "")
		items, err = append(items, inner...), errors.Join(err, innerErr)
	}
	return items, err
}

// scalar returns "" for null, a list or an object.
func scalar(value any) string {
	switch value.(type) {
	case string, bool, float64:
		return fmt.Sprint(value)
	}
	return ""
}

package manual

import (
	"path"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/api/contract"
)

// A document is as much of the OpenAPI document as the pages need.
type document struct {
	Paths      map[string]map[string]json.RawMessage // by path, then by method or "parameters"
	Components struct {
		Schemas    map[string]schema
		Parameters map[string]parameter
	}
}

type operation struct {
	Summary     string
	Scope       string `json:"x-scope"`
	Parameters  []parameter
	RequestBody struct {
		Content map[string]struct{ Schema schema }
	}
}

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
}

type schema struct {
	Ref              string `json:"$ref"`
	Description      string
	Properties       map[string]schema
	Required         []string
	AnyOf            []schema
	Minimum, Maximum *float64
}

func readDocument() (d document, err error) {
	text, err := contract.Document()
	if err != nil {
		return d, err
	}
	err = json.Unmarshal(text, &d)
	return d, err
}

// resolve follows references, and takes the first of a schema's alternatives, since the second is null.
func (d *document) resolve(s schema) schema {
	switch {
	case s.Ref != "":
		return d.resolve(d.Components.Schemas[path.Base(s.Ref)])
	case len(s.AnyOf) > 0 && s.Properties == nil:
		return d.resolve(s.AnyOf[0])
	}
	return s
}

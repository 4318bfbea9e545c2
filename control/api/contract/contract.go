// Package contract holds the JSON Schemas of the documents and the OpenAPI
// description of every route, and merges them into one OpenAPI 3.1 document
// that refers to nothing outside itself.
package contract

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/goccy/go-json"
	"go.yaml.in/yaml/v3"
)

//go:embed openapi schemas
var sources embed.FS

type object = map[string]any

// Document returns the OpenAPI document as JSON, which must not be changed.
func Document() ([]byte, error) { return document() }

var document = sync.OnceValues(func() ([]byte, error) { return build(sources) })

func build(files fs.FS) ([]byte, error) {
	names, err := fs.Glob(files, "*/*")
	if err != nil {
		return nil, err
	}
	whole := object{}
	for _, name := range names {
		part, err := read(files, name)
		if err == nil {
			err = merge(whole, part)
		}
		if err != nil {
			return nil, fmt.Errorf("adding %s to the OpenAPI document: %w", name, err)
		}
	}
	return json.Marshal(whole)
}

// read returns the part of the document that a file holds.
func read(files fs.FS, name string) (part object, err error) {
	text, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	if title, ok := strings.CutSuffix(path.Base(name), ".json"); ok {
		return readSchema(title, text)
	}
	err = yaml.Unmarshal(text, &part)
	return part, err
}

// schemaRef matches a reference to a schema's file, or to a definition in one.
var schemaRef = regexp.MustCompile(`"\$ref": "(?:[\w.]*#/\$defs/(\w+)|(\w+)\.json)"`)

// readSchema makes a component of a schema and of each of its definitions.
func readSchema(name string, text []byte) (object, error) {
	var schema object
	if err := json.Unmarshal(schemaRef.ReplaceAll(text, []byte(`"$$ref": "#/components/schemas/$1$2"`)), &schema); err != nil {
		return nil, err
	}
	schemas := object{}
	definitions, _ := schema["$defs"].(object)
	maps.Copy(schemas, definitions)
	delete(schema, "$defs")
	delete(schema, "$schema")
	if name != "shared" {
		schemas[name] = schema
	}
	return object{"components": object{"schemas": schemas}}, nil
}

// merge refuses a value that two files give, so that neither is lost.
func merge(whole, part object) error {
	for name, value := range part {
		old, taken := whole[name]
		into, _ := old.(object)
		from, _ := value.(object)
		switch {
		case !taken:
			whole[name] = value
		case into == nil || from == nil:
			return fmt.Errorf("%s: defined twice", name)
		default:
			if err := merge(into, from); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

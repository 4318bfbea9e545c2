// Package contracttest holds requests and replies to an OpenAPI document, for
// tests. Only tests import it, so the validator stays out of the binary.
package contracttest

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"trimset.dev/trimset/control/api/contract"
)

const documentURL = "urn:trimset:openapi"

// A Spec is an OpenAPI document. It is safe for concurrent use.
type Spec struct {
	root any

	mu       sync.Mutex // guards the compiler, which keeps what it has compiled
	compiler *jsonschema.Compiler
}

// Served returns the document that the server gives at /openapi.json.
func Served() (*Spec, error) { return served() }

var served = sync.OnceValues(func() (*Spec, error) {
	text, err := contract.Document()
	if err != nil {
		return nil, err
	}
	root, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	s := &Spec{root: root, compiler: jsonschema.NewCompiler()}
	s.compiler.DefaultDraft(jsonschema.Draft2020)
	s.compiler.AssertFormat()
	return s, s.compiler.AddResource(documentURL, root)
})

// Routes lists the operations, as in "GET /v1/admin/keys/{id}".
func (s *Spec) Routes() (routes []string) {
	for path := range s.at("/paths") {
		for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"} {
			if s.at(operation(method, path)) != nil {
				routes = append(routes, method+" "+path)
			}
		}
	}
	slices.Sort(routes)
	return routes
}

// Scope returns the x-scope of a route, or "" if it has none.
func (s *Spec) Scope(method, path string) string {
	scope, _ := s.at(operation(method, path))["x-scope"].(string)
	return scope
}

// Fits checks JSON against the component schema with the given name.
func (s *Spec) Fits(name string, text []byte) error {
	return s.validateJSON("/components/schemas/"+name, text)
}

// find returns the pointer to the operation for a request, or "".
func (s *Spec) find(method, target string) string {
	target, _, _ = strings.Cut(target, "?")
	// Sorting puts a fixed segment before a parameter, which starts with a brace.
	for _, path := range slices.Sorted(maps.Keys(s.at("/paths"))) {
		matches := slices.EqualFunc(strings.Split(path, "/"), strings.Split(target, "/"), func(want, got string) bool {
			return want == got || strings.HasPrefix(want, "{") && got != ""
		})
		if matches && s.at(operation(method, path)) != nil {
			return operation(method, path)
		}
	}
	return ""
}

func operation(method, path string) string {
	return "/paths/" + escape(path) + "/" + strings.ToLower(method)
}

func escape(name string) string { return strings.ReplaceAll(name, "/", "~1") }

// at returns the object at a JSON pointer, or nil.
func (s *Spec) at(pointer string) map[string]any {
	node, _ := s.root.(map[string]any)
	for step := range strings.SplitSeq(pointer[1:], "/") {
		node, _ = node[strings.ReplaceAll(step, "~1", "/")].(map[string]any)
	}
	return node
}

// follow returns where the object at a pointer refers to, or else the pointer.
func (s *Spec) follow(pointer string) string {
	if ref, ok := s.at(pointer)["$ref"].(string); ok {
		return strings.TrimPrefix(ref, "#")
	}
	return pointer
}

func (s *Spec) validateJSON(pointer string, text []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return fmt.Errorf("reading %.100q as JSON: %w", text, err)
	}
	return s.validate(pointer, value)
}

func (s *Spec) validate(pointer string, value any) error {
	s.mu.Lock()
	schema, err := s.compiler.Compile(documentURL + "#" + (&url.URL{Fragment: pointer}).EscapedFragment())
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

package manual

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

const (
	routesIntroduction = "Routes are grouped by the [scope of key](api.md#keys) that they need, and an admin key may call them all. Braces list the members of a JSON body, with `?` on the optional ones.\n" +
		"`{q}` is a question's id or percent-encoded name. `GET /openapi.json` describes every member and reply."
	keyInPath = "/p/{key}"
)

var scopes = []struct{ name, heading string }{
	{"", "No key"}, {"ingest", "Ingest key"}, {"review", "Review key"}, {"read", "Read key"}, {"admin", "Admin key"},
}

// Routes returns the page of every route.
func Routes() (string, error) {
	d, err := readDocument()
	if err != nil {
		return "", err
	}
	var relayed []string
	byScope := map[string][]string{}
	for _, address := range slices.Sorted(maps.Keys(d.Paths)) {
		for _, method := range []string{"get", "post", "put", "patch", "delete"} {
			text, ok := d.Paths[address][method]
			if !ok {
				continue
			}
			var op operation
			if err := json.Unmarshal(text, &op); err != nil {
				return "", fmt.Errorf("reading %s %s: %w", method, address, err)
			}
			route := strings.ToUpper(method) + " " + strings.TrimPrefix(address, keyInPath)
			switch {
			case strings.HasPrefix(address, keyInPath):
				relayed = append(relayed, route)
			case !strings.HasPrefix(op.Summary, "Relay"):
				byScope[op.Scope] = append(byScope[op.Scope], item(code(route), op.Summary+"."+d.inputs(op)))
			}
		}
	}

	p := newPage("Routes", routesIntroduction)
	p.block("## Proxy key")
	p.block("[The proxy](proxy.md) relays these, also after `" + keyInPath + "`. It relays `/health` and `/metrics` only there.")
	slices.Sort(relayed)
	p.block(codes(relayed) + ".")
	for _, scope := range scopes {
		p.block("## " + scope.heading)
		p.block(byScope[scope.name]...)
		delete(byScope, scope.name)
	}
	if len(byScope) > 0 {
		return "", fmt.Errorf("the page of routes has no heading for the scopes %v", slices.Collect(maps.Keys(byScope)))
	}
	return p.String(), nil
}

// inputs names an operation's query parameters, but for those of every list, and the members of its body.
func (d *document) inputs(op operation) (text string) {
	var query, members []string
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = d.Components.Parameters[path.Base(p.Ref)]
		}
		if p.In == "query" && p.Name != "cursor" && p.Name != "limit" {
			query = append(query, p.Name)
		}
	}
	body := d.resolve(op.RequestBody.Content["application/json"].Schema)
	members = slices.Clone(body.Required)
	for _, name := range slices.Sorted(maps.Keys(body.Properties)) {
		if !slices.Contains(body.Required, name) {
			members = append(members, name+"?")
		}
	}
	if len(members) > 0 {
		text += " " + code("{"+strings.Join(members, ", ")+"}")
	}
	if len(query) > 0 {
		text += " Query: " + codes(query) + "."
	}
	return text
}

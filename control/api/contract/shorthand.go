package contract

import (
	"maps"
	"slices"
	"strings"
)

// expand writes out, in place, the shorthands that docs/contract.md lists.
func expand(value any) any {
	switch v := value.(type) {
	case string:
		if name, ok := strings.CutPrefix(v, "$"); ok {
			return reference(name)
		}
	case []any:
		for i := range v {
			v[i] = expand(v[i])
		}
	case object:
		for name := range v {
			v[name] = expand(v[name])
		}
		expandPage(v)
		expandMembers(v)
		expandJSON(v)
		expandScope(v)
	}
	return value
}

func reference(name string) object {
	if name, ok := strings.CutSuffix(name, "|null"); ok {
		return object{"anyOf": []any{reference(name), object{"type": "null"}}}
	}
	if !strings.Contains(name, "/") {
		name = "schemas/" + name
	}
	return object{"$ref": "#/components/" + name}
}

func expandPage(schema object) {
	if item := take(schema, "page"); item != nil {
		schema["members"] = object{"items": object{"type": "array", "items": item}, "next_cursor": reference("text|null")}
	}
}

func expandMembers(schema object) {
	required, optional := take(schema, "members"), take(schema, "optional")
	if required == nil && optional == nil {
		return
	}
	properties := object{}
	maps.Copy(properties, required)
	maps.Copy(properties, optional)
	schema["type"], schema["properties"], schema["additionalProperties"] = "object", properties, false
	if len(required) > 0 {
		schema["required"] = slices.Sorted(maps.Keys(required))
	}
}

func expandJSON(body object) {
	if schema := take(body, "json"); schema != nil {
		body["content"] = object{"application/json": object{"schema": schema}}
	}
}

// expandScope gives an operation of the REST API the problems that all share.
func expandScope(operation object) {
	responses, ok := operation["responses"].(object)
	if !ok || operation["x-scope"] == nil {
		return
	}
	problems := map[string]string{"401": "Unauthorized", "403": "Forbidden", "500": "Internal", "503": "Unavailable"}
	if body, ok := operation["requestBody"].(object); ok {
		body["required"] = true
		maps.Copy(problems, map[string]string{"400": "Malformed", "413": "TooLarge", "422": "Invalid"})
	}
	for status, name := range problems {
		if responses[status] == nil {
			responses[status] = reference("responses/" + name)
		}
	}
}

// take removes a member, and returns it if it is an object.
func take(o object, name string) object {
	member, _ := o[name].(object)
	delete(o, name)
	return member
}

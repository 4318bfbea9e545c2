package sheet

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/parquet-go/parquet-go"
)

func leafCount(c *parquet.Column) (n int) {
	if c.Leaf() {
		return 1
	}
	for _, child := range c.Columns() {
		n += leafCount(child)
	}
	return n
}

// assemble returns the value of c, given the values of each leaf under it.
func assemble(c *parquet.Column, leaves [][]parquet.Value) any {
	switch {
	case leaves[0][0].DefinitionLevel() < c.MaxDefinitionLevel():
		return nil
	case !c.Repeated():
		return assembleOne(c, leaves)
	}
	var list []any
	for len(leaves[0]) > 0 {
		first, rest := make([][]parquet.Value, len(leaves)), make([][]parquet.Value, len(leaves))
		for i, values := range leaves {
			n := 1
			for n < len(values) && values[n].RepetitionLevel() > c.MaxRepetitionLevel() {
				n++
			}
			first[i], rest[i] = values[:n], values[n:]
		}
		list, leaves = append(list, assembleOne(c, first)), rest
	}
	return list
}

func assembleOne(c *parquet.Column, leaves [][]parquet.Value) any {
	if c.Leaf() {
		text := parquetText(c.Type(), leaves[0][0])
		if kind := c.Type().Kind(); kind != parquet.ByteArray && isJSON([]byte(text)) {
			return json.RawMessage(text)
		}
		return text
	}
	var members group
	for _, child := range c.Columns() {
		n := leafCount(child)
		members, leaves = append(members, member{child.Name(), assemble(child, leaves[:n])}), leaves[n:]
	}
	// A list and a map each wrap their elements in two groups.
	switch children := c.Columns(); {
	case len(children) == 1 && children[0].Repeated() && children[0].Name() == "key_value":
		return entriesOf(members[0].value)
	case len(children) == 1 && (children[0].Repeated() || c.Repeated() && c.Name() == "list"):
		return members[0].value
	}
	return members
}

func entriesOf(pairs any) (entries group) {
	list, _ := pairs.([]any)
	for _, pair := range list {
		if pair, ok := pair.(group); ok && len(pair) == 2 {
			entries = append(entries, member{fmt.Sprintf("%s", pair[0].value), pair[1].value})
		}
	}
	return entries
}

// A group is an object whose members keep their order.
type group []member

type member struct {
	name  string
	value any
}

// MarshalJSON implements json.Marshaler.
func (g group) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(g))
	for i, m := range g {
		name, errName := json.Marshal(m.name)
		value, err := json.Marshal(m.value)
		if err := errors.Join(errName, err); err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%s:%s", name, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

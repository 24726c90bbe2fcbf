package subprocess

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The most that a report's schema may come to, with each reference replaced by what it names.
const (
	maxSchemaValues = 20_000
	maxSchemaDepth  = 100
)

// compile prepares a schema that a client sent. It reads no file and no address.
func compile(text json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	var e expansion
	if err := errors.Join(json.Unmarshal(text, &schema), json.Unmarshal(text, &e.root)); err != nil {
		return nil, err
	}
	if e.root == nil {
		return nil, errors.New("it is null")
	}
	if !slices.Contains([]string{"", "https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#"}, schema.Schema) {
		return nil, fmt.Errorf("its $schema is %q, which is neither draft 2020-12 nor draft-07", schema.Schema)
	}
	if err := e.walk(e.root, 0); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}

// expansion bounds the work that a schema can ask for. The validator has no bound of its own, and follows a circle of
// references until the stack overflows.
type expansion struct {
	root   any
	values int
}

func (e *expansion) walk(v any, depth int) error {
	if e.values++; e.values > maxSchemaValues || depth > maxSchemaDepth {
		return fmt.Errorf("it is recursive, or comes to more than %d values or %d levels", maxSchemaValues, maxSchemaDepth)
	}
	inner, _ := v.([]any)
	members, _ := v.(map[string]any)
	for key, member := range members {
		// The validator's decoder takes keywords in any case.
		text, isText := member.(string)
		switch {
		case isText && (strings.EqualFold(key, "$dynamicRef") || strings.EqualFold(key, "$id") && depth > 0):
			return fmt.Errorf("it uses %s, and only a $ref to one of its own parts is allowed", key)
		case isText && strings.EqualFold(key, "$ref"):
			if member = e.follow(text); member == nil {
				return fmt.Errorf("its $ref %q is not a pointer to one of its own parts, such as #/$defs/name", text)
			}
		}
		inner = append(inner, member)
	}
	for _, item := range inner {
		if err := e.walk(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// follow returns what a reference names within the schema, or nil.
func (e *expansion) follow(ref string) any {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	v := e.root
	for _, step := range steps[1:] {
		items, _ := v.([]any)
		members, _ := v.(map[string]any)
		v = members[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(items) {
			v = items[i]
		}
	}
	return v
}

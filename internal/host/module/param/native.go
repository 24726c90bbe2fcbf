package param

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// NotNative returns the first of some arguments that only Ansible's own module knows, as name=value, or "".
func (s *Schema) NotNative(args *value.Dict) string {
	for i := range s.Params {
		p := &s.Params[i]
		if p.Native == nil || args.At(p.Name) == nil {
			continue
		}
		v, err := convert(p.Type, args.At(p.Name), nil)
		if err != nil { // which is for validation to report
			continue
		}
		items := []any{v}
		if p.Type == "list" {
			items = value.Items(v)
		}
		for _, item := range items {
			known := item
			if name, isText := item.(string); isText { // one of a module may have its collection before it
				known = strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
			}
			if !slices.Contains(p.Native, known) {
				return p.Name + "=" + value.Str(item)
			}
		}
	}
	return ""
}

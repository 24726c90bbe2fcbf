package playbook

import (
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Setting is a keyword's value as it was written at one level.
type Setting struct {
	Value any
	Pos   diag.Pos
	// Origin is nil unless the user wrote the value.
	Origin *value.Origin
	// Outer is the same keyword at the nearest enclosing level. It counts where Value evaluates to omit, and always
	// for the keywords that add up: when, tags, environment and module_defaults.
	Outer *Setting
}

// Text returns the unevaluated value as text, or "" for a setting that is nil.
func (s *Setting) Text() string {
	if s == nil {
		return ""
	}
	return value.Str(s.Value)
}

// Items returns the items of a list-valued keyword at this level alone, each with its own place.
func (s *Setting) Items() []Setting {
	if s == nil {
		return nil
	}
	list, isList := s.Value.(*value.List)
	if !isList {
		return []Setting{{Value: s.Value, Pos: s.Pos, Origin: s.Origin}}
	}
	items := make([]Setting, len(list.Items))
	for i, item := range list.Items {
		items[i] = Setting{Value: item, Pos: list.Pos(i).Or(s.Pos), Origin: s.Origin}
	}
	return items
}

// All returns the items of a keyword that adds up, from every level, the outermost first.
func (s *Setting) All() []Setting {
	if s == nil {
		return nil
	}
	return append(s.Outer.All(), s.Items()...)
}

// Keywords holds the innermost setting of each keyword, or nil.
type Keywords [keywordCount]*Setting

// Set puts a value in front of the inherited one.
func (k *Keywords) Set(keyword Keyword, v any, pos diag.Pos) {
	k[keyword] = &Setting{Value: v, Pos: pos, Outer: k[keyword]}
}

// Written returns the keywords by name, unevaluated. One that adds up has the items of all its levels.
func (k *Keywords) Written() *value.Dict {
	written := &value.Dict{}
	for keyword := range keywordCount {
		switch setting := k[keyword]; {
		case setting == nil:
		case slices.Contains(addUp, keyword):
			var all []any
			for _, item := range setting.All() {
				all = append(all, item.Value)
			}
			written.Set(keyword.String(), all)
		default:
			written.Set(keyword.String(), setting.Value)
		}
	}
	return written
}

// Inner returns the context that c hands down to what it encloses.
func (c Context) Inner() Context {
	clear(c.Keywords[Name:])
	return c
}

// addUp are the keywords of which every level counts.
var addUp = []Keyword{When, Tags, Environment, ModuleDefaults}

// read takes from d its vars and the keywords that may stand at a level, and returns the names of its other keys.
func (c *Context) read(d *value.Dict, on level) (others []string, err error) {
	for name, v := range d.All() {
		pos := d.Where(name).Value
		switch keyword, known := keywordsByName()[name]; {
		case name == "vars":
			vars, err := readVars(v, pos)
			if err != nil {
				return nil, err
			}
			c.Vars = pushed(c.Vars, vars)
		case !known || keywordTable[keyword].on&on == 0:
			others = append(others, name)
		case v != nil:
			if err := checkShape(keyword, v, pos); err != nil {
				return nil, err
			}
			c.Set(keyword, v, pos)
			c.Keywords[keyword].Origin = d.Origin(name)
		case !slices.Contains(addUp, keyword) && keyword != Collections && keyword != NoLog:
			c.Keywords[keyword] = nil // a null takes away what would be inherited
		}
	}
	return others, nil
}

// checkShape refuses a value that no evaluation could make right.
func checkShape(keyword Keyword, v any, pos diag.Pos) error {
	_, isDict := v.(*value.Dict)
	switch keyword {
	case Tags:
		if _, isText := value.Text(v); !isText && !isList(v) {
			return errorf(pos, "tags must be specified as a list")
		}
	case Hosts, Notify, Listen, Collections:
		if isDict {
			return errorf(pos, "The keyword '%s' takes a string or a list, not a dict.", keyword)
		}
	case Name, BecomeExe, BecomeFlags, BecomeMethod, BecomeUser, Connection, DelegateTo, RemoteUser:
		if isDict || isList(v) {
			return errorf(pos, "The keyword '%s' takes a string, not a %s.", keyword, value.TypeName(v)).
				WithHint("Put quotes around a value that starts with { or [.")
		}
	case ModuleDefaults:
		for _, item := range value.Items(v) {
			if _, ok := item.(*value.Dict); !ok {
				return errorf(pos, "The field 'module_defaults' is supposed to be a dictionary or list of dictionaries, "+
					"the keys of which must be static action, module, or group names. Only the values may contain templates.")
			}
		}
	}
	return nil
}

func isList(v any) bool {
	_, ok := v.(*value.List)
	return ok
}

// refuseOthers fails on the first of the keys that is not part of the level's structure.
func refuseOthers(d *value.Dict, others, structure []string, on level, what string) error {
	for _, name := range others {
		if !slices.Contains(structure, name) {
			return errorf(d.Where(name).Key, "'%s' is not a valid attribute for a %s", name, what).
				WithHint(diag.DidYouMean(name, keywordNames(on, structure)))
		}
	}
	return nil
}

func errorf(pos diag.Pos, format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Playbook, pos, format, args...)
}

// Unevaluated returns v with the text of each template in its place, so that reading it evaluates nothing.
func Unevaluated(v any) any {
	return value.MapLeaves(v, func(leaf any) any {
		switch leaf := leaf.(type) {
		case *value.Template:
			return leaf.Text
		case *value.Vaulted:
			return leaf.Ciphertext
		}
		return leaf
	})
}

// MayHold reports whether a flag is set to anything but false.
func (s *Setting) MayHold() bool {
	if s == nil {
		return false
	}
	truth, fixed := value.Bool(s.Value)
	return truth || !fixed
}

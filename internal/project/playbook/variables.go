package playbook

import (
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

func readVars(v any, pos diag.Pos) (*value.Dict, error) {
	vars, ok := v.(*value.Dict)
	if !ok && v != nil {
		return nil, errorf(pos, "Vars must be specified as a dictionary, not a %s.", value.TypeName(v))
	}
	for _, e := range vars.Entries() {
		if err := CheckVariableName(e.Key, vars.Where(value.Str(e.Key)).Key); err != nil {
			return nil, err
		}
	}
	return vars, nil
}

// CheckVariableName refuses a name that no template could read.
func CheckVariableName(key any, pos diag.Pos) error {
	name, _ := key.(string)
	valid := name != "" && !slices.Contains([]string{"true", "false", "none", "True", "False", "None", "not"}, name)
	for i, r := range name {
		valid = valid && (r == '_' || 'a' <= r|0x20 && r|0x20 <= 'z' || i > 0 && '0' <= r && r <= '9')
	}
	if valid {
		return nil
	}
	described := value.Repr(key)
	if kind := value.TypeName(key); kind != "str" {
		described = "'" + described + "' of type '" + kind + "'"
	}
	return errorf(pos, "Invalid variable name %s.", described).
		WithHint("A variable's name has only ASCII letters, digits and underscores, does not start with a digit, and is not a word of Jinja.")
}

// WarnReserved warns of the variables that have the name of a keyword, or of one of Jinja's functions.
func WarnReserved(vars *value.Dict, warn diag.Warner) {
	for name := range vars.All() {
		if reserved(name) {
			warn.Warnf(vars.Where(name).Key, "Found variable using reserved name '%s'.", name)
		}
	}
}

func reserved(name string) bool {
	_, isKeyword := keywordsByName()[name]
	if slices.Contains([]string{"gather_subset", "listen", "user"}, name) {
		return false
	}
	functions := []string{"vars", "cycler", "dict", "joiner", "lipsum", "lookup", "namespace", "now", "omit", "q", "query", "range", "undef"}
	return isKeyword || slices.ContainsFunc([][]string{functions, playStructure, blockStructure, taskStructure}, func(names []string) bool {
		return slices.Contains(names, name)
	})
}

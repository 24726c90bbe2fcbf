package playbook

import (
	"slices"
	"sync"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/value"
)

// Keyword is a playbook keyword whose value is kept as written, for the engine to evaluate.
type Keyword int

// The keywords. Those that give a playbook its structure (tasks, block, vars, args…) are read by the parser instead.
const (
	AnyErrorsFatal Keyword = iota
	Become
	BecomeExe
	BecomeFlags
	BecomeMethod
	BecomeUser
	CheckMode
	Collections
	Connection
	Debugger
	DelegateFacts
	DelegateTo
	Diff
	Environment
	IgnoreErrors
	IgnoreUnreachable
	ModuleDefaults
	NoLog
	Notify
	Port
	RemoteUser
	RunOnce
	Tags
	Throttle
	Timeout
	When

	// The keywords from here on are not inherited.

	Name
	Async
	ChangedWhen
	Delay
	FailedWhen
	Listen
	Loop
	Poll
	Retries
	Until
	FactPath
	ForceHandlers
	GatherFacts
	GatherSubset
	GatherTimeout
	Hosts
	MaxFailPercentage
	Order
	Serial
	Strategy
	ValidateArgspec

	keywordCount
)

// level is a set of the places where a keyword may stand.
type level uint8

const (
	onPlay level = 1 << iota
	onRole
	onBlock
	onTask
	onHandler
	onInclude

	onAction  = onTask | onHandler
	belowPlay = onRole | onBlock | onAction
	anywhere  = onPlay | belowPlay
)

var keywordTable = [keywordCount]struct {
	name string
	on   level
}{
	AnyErrorsFatal:    {"any_errors_fatal", anywhere},
	Become:            {"become", anywhere},
	BecomeExe:         {"become_exe", anywhere},
	BecomeFlags:       {"become_flags", anywhere},
	BecomeMethod:      {"become_method", anywhere},
	BecomeUser:        {"become_user", anywhere},
	CheckMode:         {"check_mode", anywhere},
	Collections:       {"collections", anywhere | onInclude},
	Connection:        {"connection", anywhere},
	Debugger:          {"debugger", anywhere | onInclude},
	DelegateFacts:     {"delegate_facts", belowPlay},
	DelegateTo:        {"delegate_to", belowPlay},
	Diff:              {"diff", anywhere},
	Environment:       {"environment", anywhere},
	IgnoreErrors:      {"ignore_errors", anywhere | onInclude},
	IgnoreUnreachable: {"ignore_unreachable", anywhere},
	ModuleDefaults:    {"module_defaults", anywhere},
	NoLog:             {"no_log", anywhere | onInclude},
	Notify:            {"notify", onBlock | onAction},
	Port:              {"port", anywhere},
	RemoteUser:        {"remote_user", anywhere},
	RunOnce:           {"run_once", anywhere | onInclude},
	Tags:              {"tags", anywhere | onInclude},
	Throttle:          {"throttle", anywhere},
	Timeout:           {"timeout", anywhere | onInclude},
	When:              {"when", belowPlay | onInclude},
	Name:              {"name", anywhere | onInclude},
	Async:             {"async", onAction},
	ChangedWhen:       {"changed_when", onAction},
	Delay:             {"delay", onAction},
	FailedWhen:        {"failed_when", onAction},
	Listen:            {"listen", onHandler},
	Loop:              {"loop", onAction | onInclude},
	Poll:              {"poll", onAction},
	Retries:           {"retries", onAction},
	Until:             {"until", onAction},
	FactPath:          {"fact_path", onPlay},
	ForceHandlers:     {"force_handlers", onPlay},
	GatherFacts:       {"gather_facts", onPlay},
	GatherSubset:      {"gather_subset", onPlay},
	GatherTimeout:     {"gather_timeout", onPlay},
	Hosts:             {"hosts", onPlay},
	MaxFailPercentage: {"max_fail_percentage", onPlay},
	Order:             {"order", onPlay},
	Serial:            {"serial", onPlay},
	Strategy:          {"strategy", onPlay},
	ValidateArgspec:   {"validate_argspec", onPlay},
}

// The keywords that the parser reads itself, beside vars.
var (
	playStructure  = []string{"pre_tasks", "roles", "tasks", "post_tasks", "handlers", "vars_files", "vars_prompt", "user"}
	blockStructure = []string{"block", "rescue", "always"}
	taskStructure  = []string{"action", "local_action", "args", "loop_control", "register"}
)

var keywordsByName = sync.OnceValue(func() map[string]Keyword {
	byName := make(map[string]Keyword, keywordCount)
	for k := range keywordCount {
		byName[k.String()] = k
	}
	return byName
})

func (k Keyword) String() string { return keywordTable[k].name }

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

// keywordNames lists the keywords that may stand at a level, for suggestions.
func keywordNames(on level, structure []string) []string {
	names := append(slices.Clone(structure), "vars")
	for _, row := range keywordTable {
		if row.on&on != 0 {
			names = append(names, row.name)
		}
	}
	return names
}

// Setting is a keyword's value as it was written at one level.
type Setting struct {
	Value any
	Pos   diag.Pos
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
		return []Setting{{Value: s.Value, Pos: s.Pos}}
	}
	items := make([]Setting, len(list.Items))
	for i, item := range list.Items {
		items[i] = Setting{Value: item, Pos: list.Pos(i).Or(s.Pos)}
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

// Inner returns the context that c hands down to what it encloses.
func (c Context) Inner() Context {
	clear(c.Keywords[Name:])
	return c
}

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

// KeywordNames lists every keyword of a play, a role, a block or a task.
func KeywordNames() []string {
	return keywordNames(anywhere, slices.Concat(playStructure, blockStructure, taskStructure))
}

package playbook

import (
	"slices"
	"sync"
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

// KeywordPlaces returns, for each keyword, the kinds of object on which it may stand.
func KeywordPlaces() map[string][]string {
	places := map[string][]string{}
	add := func(place string, on level, structure []string) {
		for _, name := range keywordNames(on, structure) {
			places[name] = append(places[name], place)
		}
	}
	add("Play", onPlay, playStructure)
	add("Role", onRole, nil)
	add("Block", onBlock, blockStructure)
	add("Task", onTask, taskStructure)
	add("Handler", onHandler, taskStructure)
	return places
}

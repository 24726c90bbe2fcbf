package run

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/secret/mask"
)

// secretWords are those by which a name gives a secret away, though nothing marks its value as one.
const secretWords = `pass|pw|secret|token|key|cred|auth|private|salt|vault|cert|licen[sc]e|dsn|webhook|(?:\b|_)(?:pin|psk|otp)(?:\b|_)`

var (
	secretName       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + secretWords) })
	secretAssignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)((?:` + secretWords + `)[\w-]*["']?\s*[=:]\s*(?:bearer |basic )?|sshpass -p ?|--[\w-]*(?:password|secret|token) )("[^"]*"|'[^']*'|\S+)`)
	})
	// sshSecret is narrower, since ssh has many options with such words in their names.
	sshSecret = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)((?:pass|password|passphrase|secret|token)=|sshpass -p ?|--[\w-]*(?:password|secret|token) )("[^"]*"|'[^']*'|\S+)`)
	})
)

// hideAssignments masks what follows a secret's name, as in password=x or "token": "x".
func hideAssignments(text string, assignment func() *regexp.Regexp) string {
	if text == "" {
		return ""
	}
	return assignment().ReplaceAllString(text, "${1}"+mask.Mark)
}

// markSecrets has the extra variables whose names give them away count as secrets, as if they came from a vault.
func markSecrets(dicts []*value.Dict, secrets *mask.Secrets) {
	for i, d := range dicts {
		dicts[i] = d.Clone()
		for _, e := range d.Entries() {
			if secretName().MatchString(value.Str(e.Key)) {
				e.Origin = ownOrigin(e.Origin)
				e.Origin.Secret = true
				dicts[i].Put(e)
				secrets.AddValue(e.Value)
			}
		}
	}
}

// ownOrigin returns a copy of an origin, which may be nil.
func ownOrigin(o *value.Origin) *value.Origin {
	if o == nil {
		return &value.Origin{}
	}
	return &value.Origin{Secret: o.Secret, Encrypted: o.Encrypted, Texts: o.Texts, Vaults: o.Vaults, Sources: o.Sources}
}

// maxVariableText is the most that the record keeps of one -e.
const maxVariableText = 64 << 10

// givenVariables follows a run's extra variables, to keep of them all that is no secret. A variable counts as one if its
// name or a key in it says so, if it holds a known secret, or once a task under no_log has read it.
type givenVariables struct {
	withholdAll bool
	// unread is true while there are variables that the run has not come to read.
	unread bool
	given  []givenText
	// names has the variable that each origin belongs to.
	names map[*value.Origin]string

	// hiding is true while a task under no_log may be running.
	hiding   atomic.Bool
	lockstep bool
	mu       sync.Mutex
	hidden   map[string]bool
}

// givenText is one -e with what it came to. A service's variables have no text.
type givenText struct {
	record.Variables
	values *value.Dict
}

// follow takes the dicts that the inputs came to. It replaces each with one whose variables have origins of their own.
func (g *givenVariables) follow(in Inputs, dicts []*value.Dict) {
	g.unread, g.names, g.hidden = false, map[*value.Origin]string{}, map[string]bool{}
	for i, d := range dicts {
		given := givenText{record.Variables{Names: d.Names(), Data: i == len(in.ExtraVars)}, d}
		if !given.Data {
			given.Text = in.ExtraVars[i]
		}
		if file, isFile := strings.CutPrefix(given.Text, "@"); isFile {
			path := userfile.Expand(file, os.LookupEnv)
			if given.Text, given.File, given.Stamp = "", file, filestamp.Text(path); userfile.Encrypted(path) {
				given.Names = nil
			}
		} else {
			dicts[i] = d.Clone()
			for _, e := range d.Entries() {
				own := ownOrigin(e.Origin)
				e.Origin, g.names[own] = own, value.Str(e.Key)
				dicts[i].Put(e)
			}
		}
		if d.Len() > 0 {
			g.given = append(g.given, given)
		}
	}
}

// addCredentials notes the values whose names give them away, since a command's stderr may repeat them.
func (g *givenVariables) addCredentials(secrets *mask.Secrets) {
	for _, given := range g.given {
		for name, v := range given.values.All() {
			if !secretName().MatchString(name) {
				continue
			}
			for text := range mask.Texts(v) {
				secrets.AddDerived(text)
			}
		}
	}
}

// addAssigned notes what a text gives to names like those of secrets, for the same reason.
func addAssigned(text string, secrets *mask.Secrets) {
	if text == "" {
		return
	}
	for _, match := range secretAssignment().FindAllStringSubmatch(text, -1) {
		secrets.AddDerived(strings.Trim(match[2], `"';`))
	}
}

// Emit implements [event.Sink]. Where hosts go at their own pace, a task under no_log may be running for the rest of the batch.
func (g *givenVariables) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlayStart:
		g.lockstep = e.Lockstep
		g.hiding.Store(false)
	case *event.TaskStart:
		g.hiding.Store(e.NoLog || !g.lockstep && g.hiding.Load())
	}
}

// read is told what each evaluation has read.
func (g *givenVariables) read(origin *value.Origin) {
	if !g.hiding.Load() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	seen := map[*value.Origin]bool{nil: true}
	for queue := []*value.Origin{origin}; len(queue) > 0; queue = queue[1:] {
		if o := queue[0]; !seen[o] {
			if name, given := g.names[o]; given {
				g.hidden[name] = true
			}
			seen[o], queue = true, append(queue, o.Sources...)
		}
	}
}

func (g *givenVariables) hiddenCount() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.hidden)
}

// survivesJSON reports whether a value comes back from JSON as it is, which a date or a key that is a number does not.
func survivesJSON(v any) bool {
	back, err := value.ParseJSON(value.JSON(v, value.JSONStyle{}))
	return err == nil && value.Repr(back) == value.Repr(v)
}

// unreadVariables stands in the record for those of a run that ended before it had read them.
const unreadVariables = "(not read)"

// kept returns what the record may hold. An -e with a secret in it is taken apart.
func (g *givenVariables) kept(masker mask.Masker) (all []record.Variables) {
	if g.unread {
		return []record.Variables{{Names: []string{unreadVariables}, Structured: true}}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	safe := func(text string) bool {
		return len(text) <= maxVariableText && hideAssignments(masker.Text(text), secretAssignment) == text
	}
	for _, given := range g.given {
		if given.File != "" {
			all = append(all, given.Variables)
			continue
		}
		// JSON has no way to write a tag such as !unsafe.
		tagged := strings.Contains(given.Text, "!") && given.Text[0] == '{'
		var parts []record.Variables
		whole := !given.Data && safe(given.Text)
		for name, v := range given.values.All() {
			v = playbook.Unevaluated(v)
			part := record.Variables{Names: []string{name}, Data: given.Data, Text: value.JSON(value.DictOf(name, v), value.JSONStyle{Unicode: true})}
			origin := given.values.Origin(name)
			secret := g.withholdAll || g.hidden[name] || origin != nil && origin.Secret || secretName().MatchString(name) || !safe(part.Text)
			if whole = whole && !secret; secret || tagged || !survivesJSON(v) {
				_, isText := v.(string)
				part.Text, part.Structured = "", !isText
			}
			parts = append(parts, part)
		}
		if whole {
			parts = []record.Variables{given.Variables}
		}
		all = append(all, parts...)
	}
	return all
}

package files

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/user"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/muster/muster/internal/lang/value"
)

// In a call and its outcome, these stand for its folder and for the account that runs the test.
const (
	dirMark   = "$DIR"
	userMark  = "$USER"
	groupMark = "$GROUP"
)

// call is one task, with the folder that it works in.
type call struct {
	Module string         `json:"module"`
	Args   map[string]any `json:"args"`
	Check  bool           `json:"check,omitempty"`
	Given  tree           `json:"given,omitempty"`
	// Members is the content of the archive among the given files.
	Members tree `json:"members,omitempty"`
	seed    uint64
}

func (c call) String() string { return compact(c) }

func compact(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err) // calls and outcomes hold only plain data
	}
	return strings.TrimSpace(text.String())
}

func (c call) clone() call {
	c.Args, c.Given, c.Members = maps.Clone(c.Args), maps.Clone(c.Given), maps.Clone(c.Members)
	return c
}

func (c call) is(modules ...string) bool { return slices.Contains(modules, c.Module) }

func (c call) has(name string) bool { return c.Args[name] != nil }

// text returns an argument as text, or nothing if it is not given.
func (c call) text(name string) string {
	if !c.has(name) {
		return ""
	}
	return fmt.Sprint(c.Args[name])
}

// flag reads a boolean argument in any of its spellings.
func (c call) flag(name string, unset bool) bool {
	if truth, ok := value.Bool(c.text(name)); ok {
		return truth
	}
	return unset
}

// path returns an argument as a path in the tree.
func (c call) path(name string) string {
	return strings.Trim(strings.TrimPrefix(c.text(name), dirMark), "/")
}

// outcome is what a call came to.
type outcome struct {
	Verdict string `json:"verdict"`
	// Values holds the return values of a call that did not fail, with the names of nested ones joined by dots.
	Values  map[string]any `json:"values,omitempty"`
	Changes tree           `json:"changes,omitempty"`
	// Failure is for the reader: its wording is not compared.
	Failure string `json:"failure,omitempty"`
}

const (
	ok      = "ok"
	changed = "changed"
	failed  = "failed"
	skipped = "skipped"
)

func (o outcome) clone() *outcome {
	c := &outcome{Verdict: o.Verdict, Failure: o.Failure, Values: map[string]any{}, Changes: tree{}}
	maps.Copy(c.Values, o.Values)
	maps.Copy(c.Changes, o.Changes)
	return c
}

// unstable are the return values that tell of the time, of the file system or of an engine's own workings.
var unstable = strings.Fields(`changed failed skipped diff invocation warnings deprecations exception item ansible_loop_var
	atime ctime mtime inode dev blocks block_size disk_usage_bytes version attributes attr_flags extract_results`)

func newOutcome(result map[string]any, changes tree, dir string) outcome {
	o := outcome{Verdict: ok, Values: map[string]any{}, Changes: changes}
	for _, verdict := range []string{changed, skipped, failed} {
		if result[verdict] == true {
			o.Verdict = verdict
		}
	}
	if o.Verdict == failed {
		o.Failure = strings.ReplaceAll(fmt.Sprint(result["msg"]), dir, dirMark)
	} else {
		o.note("", result, dir)
	}
	return o
}

func (o outcome) note(prefix string, values map[string]any, dir string) {
	isFolder := values["isdir"] == true || values["state"] == "directory"
	isLink := values["islnk"] == true || values["state"] == "link"
	own := map[string]any{"uid": float64(os.Getuid()), "gid": float64(os.Getgid()),
		"owner": account().user, "pw_name": account().user, "user": account().user, "group": account().group, "gr_name": account().group}
	for name, v := range values {
		if slices.Contains(unstable, name) || name == "size" && (isFolder || isLink) || name == "nlink" && isFolder {
			continue
		}
		if mine, found := own[name]; found && v == mine {
			v = "own"
		}
		name = prefix + portable(name, dir)
		switch v := v.(type) {
		case string:
			o.Values[name] = portable(v, dir)
		case map[string]any:
			o.note(name+".", v, dir)
		case []any:
			o.noteList(name, v, dir)
		default:
			o.Values[name] = v
		}
	}
}

// noteList notes the files that find returns by their paths, since their order is the file system's.
func (o outcome) noteList(name string, items []any, dir string) {
	o.Values[name+".length"] = float64(len(items))
	for i, item := range items {
		key := strconv.Itoa(i)
		if found, isFile := item.(map[string]any); isFile {
			key = fmt.Sprint(found["path"])
		}
		o.note(name+".", map[string]any{key: item}, dir)
	}
}

var account = sync.OnceValue(func() (names struct{ user, group string }) {
	names.user, names.group = strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())
	if u, err := user.LookupId(names.user); err == nil {
		names.user = u.Username
	}
	if g, err := user.LookupGroupId(names.group); err == nil {
		names.group = g.Name
	}
	return names
})

var (
	backupName    = regexp.MustCompile(`\.\d+\.\d{4}-\d\d-\d\d@\d\d:\d\d:\d\d~`)
	temporaryName = regexp.MustCompile(`(ansible\.|pre-)[a-z0-9_]{5,10}`)
	hashedName    = regexp.MustCompile(`\|1\|\S{28}\|\S{28}`)
)

// staged stands for the path of a temporary copy of a source.
const staged = "STAGED"

// portable takes out of a text what differs on every run.
func portable(text, dir string) string {
	if strings.Contains(text, "/ansible-tmp-") || strings.Contains(text, "/ansible-local-") {
		return staged
	}
	text = backupName.ReplaceAllString(strings.ReplaceAll(text, dir, dirMark), ".BACKUP")
	text = temporaryName.ReplaceAllString(text, "${1}RANDOM")
	return hashedName.ReplaceAllStringFunc(text, func(hashed string) string {
		salt, _ := base64.StdEncoding.DecodeString(hashed[3:31]) // a bad salt matches no name
		for _, name := range hostNames {
			if hashName(name, salt) == hashed && string(salt) != givenSalt {
				return "HASHED:" + name
			}
		}
		return hashed
	})
}

func hashName(name string, salt []byte) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return "|1|" + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// disagreements lists where muster's outcome is not Ansible's, the gravest first. muster may return more values.
func disagreements(theirs, ours *outcome) (found []string) {
	if theirs.Verdict != ours.Verdict {
		found = append(found, fmt.Sprintf("verdict %s, not %s: %s%s", ours.Verdict, theirs.Verdict, ours.Failure, theirs.Failure))
	}
	both := tree{}
	maps.Copy(both, theirs.Changes)
	maps.Copy(both, ours.Changes)
	for _, path := range both.paths() {
		if ours.Changes[path] != theirs.Changes[path] {
			found = append(found, fmt.Sprintf("files: %s is %s, not %s", path, ours.describe(path), theirs.describe(path)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(theirs.Values)) {
		if got, has := ours.Values[name]; len(found) < 4 && ours.Verdict == theirs.Verdict && (!has || !reflect.DeepEqual(got, theirs.Values[name])) {
			found = append(found, fmt.Sprintf("value %s: %s, not %s", name, compact(got), compact(theirs.Values[name])))
		}
	}
	return found
}

func (o outcome) describe(path string) string {
	if n, found := o.Changes[path]; found {
		return n.String()
	}
	return "untouched"
}

package access

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/native/web"
	"github.com/muster/muster/internal/wire"
)

type authorizedKey struct {
	User          string  `arg:"user,required" doc:"The user whose file it is."`
	Key           string  `arg:"key,required,url" doc:"Public keys, one a line, or an http, https or file URL that gives them."`
	State         string  `arg:"state" choices:"absent,present" default:"present" doc:"Whether the keys should be there."`
	Path          string  `arg:"path,path" doc:"The file, if not .ssh/authorized_keys in the user's home."`
	ManageDir     bool    `arg:"manage_dir" default:"true" doc:"Make the file's folder, and keep it private to the user."`
	KeyOptions    *string `arg:"key_options" doc:"The options to put before each key."`
	Comment       *string `arg:"comment" doc:"The comment to put after each key."`
	Exclusive     bool    `arg:"exclusive" default:"false" doc:"Remove every other key."`
	Follow        bool    `arg:"follow" default:"false" doc:"Write through a link, in place of replacing it."`
	ValidateCerts bool    `arg:"validate_certs" default:"true" doc:"Check the server's certificate, where key is a URL."`
}

// userKey is one line of an authorized_keys file.
type userKey struct {
	options            []string
	kind, key, comment string
}

// splitUnquoted cuts text at the separators that are not between double quotes.
func splitUnquoted(text, separators string) []string {
	quoted, escaped := false, false
	return strings.FieldsFunc(text, func(c rune) bool {
		if c == '"' && !escaped {
			quoted = !quoted
		}
		escaped = c == '\\'
		return !quoted && strings.ContainsRune(separators, c)
	})
}

func parseUserKey(line string) (k userKey, ok bool) {
	f := splitUnquoted(line, " \t\r\n")
	at := slices.IndexFunc(f, func(word string) bool {
		return slices.ContainsFunc([]string{"ssh-", "ecdsa-sha2-", "sk-", "rsa-sha2-", "webauthn-sk-"}, func(p string) bool { return strings.HasPrefix(word, p) })
	})
	if at < 0 || at+1 == len(f) || f[0][0] == '#' {
		return k, false
	}
	return userKey{splitUnquoted(strings.Join(f[:at], ","), ","), f[at], f[at+1], strings.TrimSpace(strings.Join(f[at+2:], " "))}, true
}

func (k userKey) String() string {
	return strings.TrimLeft(strings.Join(k.options, ",")+" "+k.kind+" "+k.key+" "+k.comment, " ")
}

// equal lets the options come in any order.
func (k userKey) equal(other userKey) bool {
	k.options, other.options = slices.Sorted(slices.Values(k.options)), slices.Sorted(slices.Values(other.options))
	return k.String() == other.String()
}

// keyring is what authorized_key finds.
type keyring struct {
	dir, file *module.File
	path      string // as the task names it
	wanted    []userKey
}

func (a authorizedKey) Read(task *module.Task) (k keyring, err error) {
	if k.wanted, err = a.keys(task); err != nil {
		return k, err
	}
	user, err := inspect.FindUser(task.Host, a.User)
	switch {
	case err != nil:
		return k, err
	case user == nil && !task.CheckMode():
		return k, fail.Errorf("Failed to lookup user %s: \"getpwnam(): name not found: '%[1]s'\"", a.User)
	case user == nil && a.Path == "":
		return k, fail.Errorf("Either user must exist or you must provide full path to key file in check mode")
	case user == nil:
		user = &inspect.User{}
	}
	private := func(mode string) act.FileOptions {
		owner, group := strconv.FormatInt(user.UID, 10), strconv.FormatInt(user.GID, 10)
		return act.FileOptions{Attributes: fileattr.Attributes{Owner: &owner, Group: &group, Mode: mode}, Parents: !a.ManageDir}
	}
	path := cmp.Or(a.Path, filepath.Join(user.Home, ".ssh/authorized_keys"))
	if link := inspect.StrayLink(task.Host, filepath.Dir(path)); link != "" && !a.Follow {
		return k, fail.Errorf("%s is a link to a folder that the link's owner does not own. Remove it, or set follow: true if it is meant.", link)
	}
	k.path = path
	if k.file, err = task.TextFile(path, private("0600")); err != nil {
		return k, err
	}
	// The user controls the folder, and could have root rewrite, hand over or disclose any file through a link in it.
	if text, target := k.file.Text, k.file.Inode; k.file.Path != path && !a.Follow {
		if k.file, err = task.File(path, private("0600")); err != nil {
			return k, err
		} else if !k.file.Inode.IsLink() {
			return k, act.ErrChanged
		}
		if task.DependOn(k.file); k.file.Inode.Uid == 0 || target != nil && target.Uid == k.file.Inode.Uid {
			k.file.Text = text
		}
	}
	if a.ManageDir {
		k.dir, err = task.File(filepath.Dir(k.file.Path), private("0700"))
	}
	return k, err
}

func (a authorizedKey) keys(task *module.Task) (keys []userKey, err error) {
	text := a.Key
	if strings.HasPrefix(text, "http") || strings.HasPrefix(text, "file://") {
		path, err := web.Download(task, strings.TrimSpace(text), a.ValidateCerts)
		if err == nil {
			text, err = task.Host.ReadFile(path)
		}
		if err != nil {
			return nil, fail.Errorf("Error getting key from: %s: %w", a.Key, err)
		}
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		k, ok := parseUserKey(line)
		if a.KeyOptions != nil {
			k.options = splitUnquoted(*a.KeyOptions, ",")
		}
		if k.comment = *cmp.Or(a.Comment, &k.comment); !ok || strings.Contains(k.String(), "\n") {
			return nil, fail.Errorf("invalid key specified: %s", line)
		}
		keys = append(keys, k)
	}
	return keys, nil
}

func (a authorizedKey) Compare(k keyring) ([]module.Difference, error) {
	text := a.rewrite(k)
	if text == k.file.Text {
		return nil, nil
	}
	differences, err := k.file.Rewrite(wire.TextPayload(text))
	switch {
	case k.dir == nil || err != nil:
		return differences, err
	case !k.dir.Exists():
		folder := module.Created(act.MakeFolder{Path: k.dir.Path, Attributes: k.dir.Attributes, Private: true})
		return append(module.About(k.dir.Path, folder), differences...), nil
	}
	folder, err := k.dir.CompareAttributes()
	return append(module.About(k.dir.Path, folder), differences...), err
}

// rewrite leaves alone each line that it has no reason to change.
func (a authorizedKey) rewrite(k keyring) string {
	lines := slices.Collect(strings.Lines(k.file.Text))
	keys := make(map[string]userKey, len(lines)) // by line
	for _, line := range lines {
		keys[line], _ = parseUserKey(line)
	}
	if a.Exclusive && a.State == "present" {
		lines = slices.DeleteFunc(lines, func(line string) bool {
			return !slices.ContainsFunc(k.wanted, func(want userKey) bool { return want.key == keys[line].key })
		})
	}
	// The keys are taken in turn, so that of two forms of one the last wins.
	for _, want := range k.wanted {
		lines = slices.DeleteFunc(lines, func(line string) bool {
			return keys[line].key == want.key && (a.State == "absent" || !keys[line].equal(want))
		})
		if a.State == "present" && !slices.ContainsFunc(lines, func(line string) bool { return keys[line].key == want.key }) {
			lines = appendLine(lines, want.String())
			for _, line := range lines[max(len(lines)-2, 0):] { // the one above may have gained an end
				keys[line], _ = parseUserKey(line)
			}
		}
	}
	return strings.Join(lines, "")
}

func (a authorizedKey) Report(r *module.Report[keyring]) {
	r.Return("user", a.User, "key", a.Key, "state", a.State, "path", nil, "manage_dir", a.ManageDir, "key_options", a.KeyOptions, "comment", a.Comment,
		"exclusive", a.Exclusive, "follow", a.Follow, "validate_certs", a.ValidateCerts, "keyfile", r.Before.path)
	if a.Path != "" {
		r.Return("path", a.Path)
		r.ReturnFile(a.Path)
	}
}

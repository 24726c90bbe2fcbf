package lookup

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/crypt"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/project/template/pyrand"
)

// passwordFile is the content of a password file.
type passwordFile struct{ password, salt, ident string }

func parsePasswordFile(text string) (s passwordFile) {
	s.password = strings.TrimRightFunc(text, unicode.IsSpace)
	if i := strings.LastIndex(s.password, " salt="); i >= 0 {
		s.salt, s.ident, _ = strings.Cut(s.password[i+len(" salt="):], " ident=")
		s.password = s.password[:i]
	}
	return s
}

func (s passwordFile) String() string {
	text := s.password
	if s.salt != "" {
		text += " salt=" + s.salt
	}
	if s.ident != "" {
		text += " ident=" + s.ident
	}
	return text + "\n"
}

func password(c jinja.Call, term string) []any {
	name, options := nameAndOptions(c, term, map[string]any{"length": 20, "encrypt": nil, "chars": nil, "ident": nil, "seed": nil},
		"Unrecognized parameter(s) given to password lookup: %s.")
	scheme := c.Text(options.At("encrypt"))
	foreign := scheme != "" && !crypt.Has(scheme)
	if foreign { // Ansible adds the salt to the file that is made here
		options.Set("encrypt", nil)
	}
	var s passwordFile
	if name == os.DevNull {
		s = complete(c, s, options)
	} else {
		path, lock := lockFolder(c, name)
		defer lock.Close()
		// Ansible empties the file as it rewrites it, and whoever read it then would make a new password.
		if s = keep(c, path, options); !foreign {
			lock.Close()
		}
	}
	c.ReadSecret(s.password)
	text := s.password
	if foreign {
		plugin.Varies(c.State, "a random salt", s.salt == "")
		text = value.Str(leaveToAnsible(c, "password", term, "encrypt="+scheme)[0])
	} else if scheme != "" {
		text = jinja.Must(crypt.Hash(scheme, s.password, crypt.Options{Salt: s.salt, Ident: s.ident}))
	}
	c.ReadSecret(text)
	return []any{text}
}

// lockFolder finds a password file, and takes the lock on its folder that makes all hosts and runs agree.
func lockFolder(c jinja.Call, name string) (path string, lock *os.File) {
	path = plugin.Expand(c.State, name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(plugin.BaseDir(c.State), path)
	}
	_, missing := os.Stat(path)
	plugin.Varies(c.State, "a new password", missing != nil)
	jinja.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	lock = jinja.Must(os.Open(filepath.Dir(path)))
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		jinja.Check(errors.Join(err, lock.Close()))
	}
	return path, lock
}

// keep reads a password file and adds what it lacks.
func keep(c jinja.Call, path string, options *value.Dict) passwordFile {
	data, encrypted, err := plugin.Of(c.State).Project.Read(path)
	if !errors.Is(err, fs.ErrNotExist) && !encrypted {
		jinja.Check(err)
	}
	if encrypted {
		jinja.Failf("%s is encrypted; read it with the lookup file", path)
	}
	old := parsePasswordFile(string(data))
	s := complete(c, old, options)
	if cfg := plugin.Of(c.State).Config; old.password == "" && options.At("seed") == nil && cfg != nil && cfg.Worker != nil {
		if agreed := jinja.Must(cfg.Worker.NewPassword(path, s.String())); agreed != s.String() {
			s = complete(c, parsePasswordFile(agreed), options)
		}
	}
	if s != old {
		plugin.Varies(c.State, "a new password", true)
		defer plugin.Of(c.State).Effects.Add(1)
		jinja.Check(atomicfile.Write(path, []byte(s.String())))
	}
	return s
}

func complete(c jinja.Call, s passwordFile, options *value.Dict) passwordFile {
	if s.password == "" {
		length := max(whole("length", options.At("length")), 0)
		jinja.CheckItems(length)
		seed := options.At("seed")
		if plugin.Varies(c.State, "a new password", seed == nil); seed != nil {
			seed = value.Str(seed)
		}
		s.password = jinja.Must(pyrand.New(seed)).Text(characters(options.At("chars"), !c.More.Has("chars")), length)
	}
	scheme, ident := c.Text(options.At("encrypt")), c.Text(options.At("ident"))
	if scheme != "" && s.salt == "" {
		plugin.Varies(c.State, "a random salt", true)
		s.salt = jinja.Must(crypt.Salt(scheme, 0))
	}
	if s.ident != "" && ident != "" && s.ident != ident {
		jinja.Failf("The ident parameter provided (%s) does not match the stored one (%s).", ident, s.ident)
	}
	if scheme == "bcrypt" {
		s.ident = cmp.Or(s.ident, ident, "2b")
	}
	return s
}

// characters reads the option chars: the names of Python's sets of characters, and characters as they are. In a term,
// two commas stand for one.
func characters(chars any, inTerm bool) string {
	const lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	const punctuation, space = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", " \t\n\r\v\f"
	sets := map[string]string{
		"ascii_letters": lower + upper, "ascii_lowercase": lower, "ascii_uppercase": upper, "digits": digits,
		"hexdigits": digits + "abcdefABCDEF", "octdigits": digits[:8], "punctuation": punctuation, "whitespace": space,
		"printable": digits + lower + upper + punctuation + space,
	}
	names, all := jinja.Map(value.Items(chars), jinja.AsString), ""
	if text, ok := chars.(string); ok {
		if names = strings.Split(text, ","); inTerm && strings.Contains(text, ",,") {
			all = ","
		}
	}
	for _, name := range names {
		all += cmp.Or(sets[name], name)
	}
	if all = strings.NewReplacer(`"`, "", "'", "").Replace(all); all == "" && value.Truth(chars) {
		jinja.Failf("Available characters cannot be empty")
	}
	return cmp.Or(all, lower+upper+digits+".,:-_")
}

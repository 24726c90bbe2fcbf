package overlay

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// flags are those of a command, each with its argument if it takes one.
type flags map[string]string

func (f flags) has(flag string) bool {
	_, ok := f[flag]
	return ok
}

func flagsOf(argv []string) flags {
	given, bare := flags{}, "-o -r -m -M -N -a -L -U -f -e"
	if argv[0] == "chage" {
		bare = ""
	}
	for i := 1; i < len(argv); i++ {
		if given[argv[i]] = ""; !strings.Contains(bare, argv[i]) && i+2 < len(argv) {
			given[argv[i]], i = argv[i+1], i+1
		}
	}
	return given
}

// editAccount takes in a command of shadow's, and reports whether it could.
func (v *View) editAccount(a act.Account) bool {
	given := flagsOf(a.Argv)
	switch a.Argv[0] {
	case "groupadd":
		v.edit("group", nil, a.Name, "x", cmp.Or(given["-g"], v.unknownID()), "")
	case "groupdel":
		v.drop("group", a.Name)
	case "useradd":
		return v.addUser(a.Name, given)
	case "usermod":
		return v.changeUser(a.Name, given)
	case "userdel":
		return v.removeUser(a.Name, given)
	case "chpasswd":
		line, _ := a.Stdin.Text() // it is in memory
		v.set("shadow", a.Name, flags{"": strings.TrimSpace(strings.TrimPrefix(line, a.Name+":"))}, map[string]int{"": 1})
	case "chage":
		v.set("shadow", a.Name, given, map[string]int{"-m": 3, "-M": 4, "-W": 5, "-I": 6, "-E": 7})
	default:
		return false
	}
	return true
}

func (v *View) unknownID() string {
	return strconv.FormatInt(wire.FirstUnknownID+int64(v.tree.count), 10)
}

// setting returns one of the defaults of shadow's tools.
func (v *View) setting(path, name, fallback string) string {
	text, _ := v.ReadFile(path) // without the file, the tools too fall back
	for line := range strings.Lines(text) {
		if words := strings.Fields(strings.Replace(line, "=", " ", 1)); len(words) == 2 && words[0] == name {
			fallback = words[1]
		}
	}
	return fallback
}

func (v *View) addUser(name string, given flags) bool {
	const defs, defaults = "/etc/login.defs", "/etc/default/useradd"
	gid := v.unknownID()
	if group, _ := inspect.FindGroup(v, given["-g"]); group != nil {
		gid = strconv.FormatInt(group.GID, 10)
	} else if given.has("-N") || v.setting(defs, "USERGROUPS_ENAB", "no") != "yes" {
		gid = v.setting(defaults, "GROUP", "100")
	} else {
		v.edit("group", nil, name, "x", gid, "")
	}
	home := cmp.Or(given["-d"], v.setting(defaults, "HOME", "/home")+"/"+name)
	v.edit("passwd", nil, name, "x", cmp.Or(given["-u"], v.unknownID()), gid, given["-c"], home, cmp.Or(given["-s"], v.setting(defaults, "SHELL", "/bin/bash")))
	ageing := make([]string, 3)
	for i, key := range []string{"PASS_MIN_DAYS", "PASS_MAX_DAYS", "PASS_WARN_AGE"} {
		if !given.has("-r") {
			ageing[i] = v.setting(defs, key, "")
		}
	}
	v.edit("shadow", nil, name, cmp.Or(given["-p"], "!"), "", ageing[0], ageing[1], ageing[2], "", "", "")
	v.doubtPaths(accountsEdited, "/var/mail/"+name, "/var/log/lastlog", "/var/log/faillog")
	if !given.has("-m") || inspect.Present(v, home) {
		return true
	}
	umask, _ := strconv.ParseUint(v.setting(defs, "UMASK", "022"), 8, 9)
	mode := v.setting(defs, "HOME_MODE", fileattr.Octal(0o777&^uint32(umask)))
	err := v.makeFolder(act.MakeFolder{Path: home, Attributes: fileattr.Attributes{Owner: &name, Group: &gid, Mode: mode}})
	for _, file := range inspect.Names(v, cmp.Or(given["-k"], "/etc/skel")) {
		v.doubtPaths("useradd has yet to fill "+home, home+"/"+file)
	}
	return err == nil && !given.has("-K")
}

func (v *View) changeUser(name string, given flags) bool {
	if given.has("-u") || given.has("-g") || given.has("-m") {
		return false // these also move files, or change their owners
	}
	v.set("passwd", name, given, map[string]int{"-c": 4, "-d": 5, "-s": 6})
	if given.has("-G") {
		v.setMembership(name, strings.Split(given["-G"], ","), given.has("-a"))
	}
	if given.has("-p") || given.has("-L") || given.has("-U") {
		v.edit("shadow", func(fields []string) []string {
			switch {
			case fields[0] != name:
			case given.has("-p"):
				fields[1] = given["-p"]
			case given.has("-L"):
				fields[1] = "!" + fields[1]
			default:
				fields[1] = strings.TrimPrefix(fields[1], "!")
			}
			return fields
		})
	}
	return true
}

func (v *View) setMembership(name string, groups []string, keepOthers bool) {
	v.edit("group", func(fields []string) []string {
		members := strings.FieldsFunc(fields[3], func(c rune) bool { return c == ',' })
		if wanted := slices.Contains(groups, fields[0]); wanted && !slices.Contains(members, name) {
			members = append(members, name)
		} else if !wanted && !keepOthers {
			members = slices.DeleteFunc(members, func(member string) bool { return member == name })
		}
		fields[3] = strings.Join(members, ",")
		return fields
	})
}

func (v *View) removeUser(name string, given flags) bool {
	user, _ := inspect.FindUser(v, name)
	namesake, _ := inspect.FindGroup(v, name)
	if user == nil {
		return false
	}
	v.drop("passwd", name)
	v.drop("shadow", name)
	if v.setMembership(name, nil, false); given.has("-r") {
		v.doubtPaths("userdel has yet to remove "+user.Home, user.Home, "/var/mail/"+name)
	}
	v.doubtPaths(accountsEdited, "/\x00answers")
	if namesake == nil || namesake.GID != user.GID {
		return true
	}
	// The user's own group goes too, unless another has it as a member or as the primary one.
	passwd, _ := v.table("/etc/passwd")
	if len(namesake.Members) > 0 || strings.Contains(passwd, ":"+strconv.FormatInt(user.GID, 10)+":") {
		return false
	}
	v.drop("group", name)
	return v.setting("/etc/login.defs", "USERGROUPS_ENAB", "no") == "yes"
}

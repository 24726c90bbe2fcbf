package inspect

import (
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module/process"
)

// User is an entry of the passwd database.
type User struct {
	Name, Password       string
	UID, GID             int64
	Comment, Home, Shell string
}

// Group is an entry of the group database.
type Group struct {
	Name    string
	GID     int64
	Members []string
}

// FindUser returns the user with a name or a numeric id, or nil where there is none.
func FindUser(host Reader, key string) (*User, error) {
	f, err := host.Account("passwd", key)
	if f == nil {
		return nil, err
	}
	return &User{f[0], f[1], ParseID(f[2]), ParseID(f[3]), f[4], f[5], f[6]}, nil
}

// FindGroup returns the group with a name or a numeric id, or nil where there is none.
func FindGroup(host Reader, key string) (*Group, error) {
	f, err := host.Account("group", key)
	if f == nil {
		return nil, err
	}
	return &Group{f[0], ParseID(f[2]), strings.FieldsFunc(f[3], func(c rune) bool { return c == ',' })}, nil
}

// UserName returns the name of a user id, or the id in decimal where it has none.
func UserName(host Reader, uid int64) string { return accountName(host, "passwd", uid) }

// GroupName returns the name of a group id, or the id in decimal where it has none.
func GroupName(host Reader, gid int64) string { return accountName(host, "group", gid) }

func accountName(host Reader, database string, id int64) string {
	key := strconv.FormatInt(id, 10)
	if fields, _ := host.Account(database, key); fields != nil {
		return fields[0]
	}
	return key
}

// ParseID reads an id, giving -1 for what is not one.
func ParseID(text string) int64 {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return -1
	}
	return int64(n)
}

// LocalEntry returns the fields of a name's line in a file such as /etc/shadow, or nil.
func LocalEntry(host Reader, path, name string) ([]string, error) {
	table, err := host.ReadFile(path)
	return findEntry(table, name+":", func(fields []string) bool { return fields[0] == name }), err
}

// LocalGroupsOf returns the groups of /etc/group that list a user as a member.
func LocalGroupsOf(host Reader, user string) (groups []Group, err error) {
	table, err := host.ReadFile("/etc/group")
	for fields := range entries(table, user) {
		if len(fields) == 4 && slices.Contains(strings.Split(fields[3], ","), user) {
			groups = append(groups, Group{Name: fields[0], GID: ParseID(fields[2])})
		}
	}
	return groups, err
}

// LocalUser returns the fields of the first line of /etc/passwd that has an id, or nil.
func LocalUser(host Reader, uid int64) []string {
	table, _ := host.ReadFile("/etc/passwd") // without the file there is none
	id := strconv.FormatInt(uid, 10)
	return findEntry(table, id, func(fields []string) bool { return len(fields) > 2 && fields[2] == id })
}

// entries splits only the lines that hold a clue, since a table may have thousands.
func entries(table, clue string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.SplitSeq(table, "\n") {
			if strings.Contains(line, clue) && !yield(strings.Split(line, ":")) {
				return
			}
		}
	}
}

func findEntry(table, clue string, matches func([]string) bool) []string {
	for fields := range entries(table, clue) {
		if matches(fields) {
			return fields
		}
	}
	return nil
}

// FindAccount answers [Reader.Account] from the database's file, and failing that from getent, which also knows LDAP
// and SSSD.
func FindAccount(host Reader, database, key string) ([]string, error) {
	size, column := map[string]int{"passwd": 7, "group": 4}[database], 0
	if ParseID(key) >= 0 {
		column = 2
	}
	local, err := host.ReadFile("/etc/" + database)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	fields := findEntry(local, key, func(fields []string) bool { return len(fields) == size && fields[column] == key })
	if fields != nil || Which(host, "getent") == "" {
		return fields, nil
	}
	out, err := host.Query(process.Command("getent", "--", database, key))
	return findEntry(out.Stdout, "", func(fields []string) bool { return len(fields) == size }), err
}

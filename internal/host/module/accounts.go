package module

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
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

// User returns the user with a name or a numeric id, or nil where there is none.
func (r *Reader) User(key string) (*User, error) {
	f, err := r.account("passwd", key, 7)
	if f == nil {
		return nil, err
	}
	return &User{f[0], f[1], number(f[2]), number(f[3]), f[4], f[5], f[6]}, nil
}

// Group returns the group with a name or a numeric id, or nil where there is none.
func (r *Reader) Group(key string) (*Group, error) {
	f, err := r.account("group", key, 4)
	if f == nil {
		return nil, err
	}
	return &Group{f[0], number(f[2]), strings.FieldsFunc(f[3], func(c rune) bool { return c == ',' })}, nil
}

// UserName returns the name of a user id, or the id in decimal where it has none.
func (r *Reader) UserName(uid int64) string { return r.accountName("passwd", uid, 7) }

// GroupName returns the name of a group id, or the id in decimal where it has none.
func (r *Reader) GroupName(gid int64) string { return r.accountName("group", gid, 4) }

func (r *Reader) accountName(database string, id int64, size int) string {
	key := strconv.FormatInt(id, 10)
	if fields, _ := r.account(database, key, size); fields != nil {
		return fields[0]
	}
	return key
}

// number reads an id, giving -1 for what is not one.
func number(text string) int64 {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return -1
	}
	return int64(n)
}

// account finds an entry in the database's file, and failing that asks getent, which also knows LDAP and SSSD. The
// answer is kept until the call ends or runs a program that may change it.
func (r *Reader) account(database, key string, size int) ([]string, error) {
	if fields, ok := r.accounts[[2]string{database, key}]; ok || key == "" {
		return fields, nil
	}
	local, err := ReadText("/etc/" + database)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	column := 0
	if number(key) >= 0 {
		column = 2
	}
	fields := findEntry(local, key, size, func(fields []string) bool { return fields[column] == key })
	if fields == nil && r.Which("getent") != "" {
		out, err := r.Query(Command("getent", "--", database, key))
		if err != nil {
			return nil, err
		}
		fields = findEntry(out.Stdout, "", size, func([]string) bool { return true })
	}
	if r.accounts == nil {
		r.accounts = map[[2]string][]string{}
	}
	r.accounts[[2]string{database, key}] = fields
	return fields, nil
}

// findEntry splits only the lines that hold a clue, since a table may have thousands.
func findEntry(table, clue string, size int, matches func([]string) bool) []string {
	for line := range strings.SplitSeq(table, "\n") {
		if !strings.Contains(line, clue) {
			continue
		}
		if fields := strings.Split(line, ":"); len(fields) == size && matches(fields) {
			return fields
		}
	}
	return nil
}

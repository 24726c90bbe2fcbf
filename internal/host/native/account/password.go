package account

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

type password struct {
	Password       *string  `arg:"password,secret" doc:"The hash of its password."`
	UpdatePassword string   `arg:"update_password" choices:"always,on_create" default:"always" doc:"When to set the password."`
	Lock           *bool    `arg:"password_lock" doc:"Whether the password is locked. Other ways of logging in still work."`
	Expires        *float64 `arg:"expires" doc:"When the account ends, in seconds since 1970. Negative for never."`
	ExpireMin      *int64   `arg:"password_expire_min" doc:"The fewest days between changes of the password."`
	ExpireMax      *int64   `arg:"password_expire_max" doc:"The most days between changes of the password."`
	ExpireWarn     *int64   `arg:"password_expire_warn" doc:"How many days before its password expires the user is warned."`
	Inactive       *int64   `arg:"password_expire_account_disable" doc:"How many days after its password expires the account is disabled."`
}

// shadowEntry counts in days. An empty field is -1.
type shadowEntry struct {
	hash                              string
	min, max, warn, inactive, expires int64
}

func (p password) checkHash(task *module.Task) error {
	if p.Password == nil {
		return nil
	}
	if strings.ContainsAny(*p.Password, ":\n") {
		return fail.Errorf("The password must be a hash, which has no colon and no line break.")
	}
	if !plausibleHash(*p.Password) {
		task.Warnf("The input password appears not to have been hashed. The 'password' argument must be encrypted for this module to work properly.")
	}
	return nil
}

func plausibleHash(hash string) bool {
	fields := strings.Split(hash, "$")
	if len(fields) < 3 {
		return strings.Trim(hash, "*!") == ""
	}
	digest := fields[len(fields)-1]
	length, known := map[string]int{"1": 22, "5": 43, "6": 86}[fields[1]]
	return (!known || len(digest) == length) &&
		strings.Trim(digest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789./=") == ""
}

// readShadow reads the file only if something in it was declared, since that takes root.
func (p password) readShadow(host inspect.Reader, account *inspect.User) (shadowEntry, error) {
	if p == (password{UpdatePassword: p.UpdatePassword}) {
		return shadowEntry{}, nil
	}
	fields, err := inspect.LocalEntry(host, "/etc/shadow", account.Name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return shadowEntry{}, err
	}
	if fields == nil && inspect.Which(host, "getent") != "" {
		out, err := host.Query(process.Command("getent", "shadow", account.Name))
		if err != nil {
			return shadowEntry{}, err
		}
		fields = strings.Split(out.Stdout, ":")
	}
	if len(fields) < 8 {
		// No declared expiry equals this one, so chage gets to make the entry.
		return shadowEntry{account.Password, -1, -1, -1, -1, -2}, nil
	}
	days := func(i int) int64 {
		n, _ := strconv.ParseInt(cmp.Or(fields[i], "-1"), 10, 64)
		return n
	}
	return shadowEntry{fields[1], days(3), days(4), days(5), days(6), days(7)}, nil
}

func (p password) passwordDifferences(name string, have shadowEntry, s suite) []module.Difference {
	var o options
	compare(&o, "password_expire_min", have.min, p.ExpireMin, "-m")
	compare(&o, "password_expire_max", have.max, p.ExpireMax, "-M")
	compare(&o, "password_expire_warn", have.warn, p.ExpireWarn, "-W")
	compare(&o, "password_expire_account_disable", have.inactive, p.Inactive, "-I")
	if p.Expires != nil {
		day := int64(-1)
		if *p.Expires >= 0 {
			day = int64(*p.Expires / 86400)
		}
		compare(&o, "expires", have.expires, &day, "-E")
	}
	return append(p.hashDifference(name, have.hash, s), o.by(module.Either(s == libuser, "lchage", "chage"), name)...)
}

// isMarker reports whether a password field holds no hash but a sign such as "!!" or "*LK*", and so no secret.
func isMarker(field string) bool {
	const desLength = 13
	bare := strings.TrimLeft(field, "!")
	return len(bare) <= 2 || strings.ContainsAny(field[:1], "!*") && !strings.Contains(bare, "$") && len(bare) != desLength
}

// field is what the declared password is to be stored as.
func (p password) field() string {
	return module.Either(p.Lock != nil && *p.Lock, "!", "") + *p.Password
}

func (p password) hashDifference(name, have string, s suite) []module.Difference {
	// chpasswd takes the hash on its input, where usermod would show it to everyone who lists processes. But from
	// shadow 4.19 it takes little else than a hash.
	set := func(field string) act.Action {
		if s == shadowUtils && isMarker(field) {
			return editUser(name, "usermod", "-p", field)
		}
		return act.Account{Database: "passwd", Name: name, Run: act.Run{Cmd: process.Command("chpasswd", "-e").WithStdin(name + ":" + field + "\n")}}
	}
	bare, locked := strings.TrimLeft(have, "!"), strings.HasPrefix(have, "!")
	// Setting a password also makes it new, so a lock is turned by the option for that. Each -U takes off one mark.
	var turn act.Action = editUser(name, s.program("usermod"), "-L")
	switch {
	case p.Password != nil && p.UpdatePassword == "always" && bare != strings.TrimLeft(*p.Password, "!"):
		return module.Needs("password set", set(p.field()))
	case locked && bare == "":
		return nil // to unlock it would let anyone in
	case s == busyBox:
		turn = set(module.Either(locked, "", "!") + bare)
	case locked:
		turn = slices.Repeat(act.Steps{editUser(name, s.program("usermod"), "-U")}, len(have)-len(bare))
	}
	return module.Attribute("password_lock", locked, p.Lock, turn)
}

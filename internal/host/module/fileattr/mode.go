package fileattr

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
)

// ApplyMode returns the permissions that a mode argument gives to a file that now has perm. The argument is a
// number, octal digits, or symbolic as for chmod, such as "u=rwX,go-w".
func ApplyMode(mode any, perm uint32, isDir bool, umask func() uint32) (uint32, error) {
	text := strings.TrimSpace(value.Str(mode))
	n, isNumber := mode.(int64)
	if octal, err := strconv.ParseInt(strings.TrimPrefix(text, "0o"), 8, 64); !isNumber && err == nil {
		n, isNumber = octal, true
	}
	if kind := n &^ 0o7777; kind == unix.S_IFREG || kind == unix.S_IFDIR { // as stat and git print a mode
		n &= 0o7777
	}
	if isNumber {
		if n < 0 || n > 0o7777 {
			return 0, fail.Errorf("Invalid mode supplied, only permission info is allowed").With("details", n)
		}
		return uint32(n), nil
	}
	for clause := range strings.SplitSeq(text, ",") {
		var ok bool
		if perm, ok = applyClause(clause, perm, isDir, umask); !ok {
			return 0, fail.Errorf("mode must be in octal or symbolic form").With("details", "bad symbolic permission for mode: "+clause)
		}
	}
	return perm, nil
}

func applyClause(clause string, perm uint32, isDir bool, umask func() uint32) (uint32, bool) {
	operations := strings.TrimLeft(clause, "ugoa")
	users := clause[:len(clause)-len(operations)]
	if users != "a" && strings.Contains(users, "a") {
		return 0, false // chmod allows it, and Ansible does not
	}
	var who, masked uint32
	for _, letter := range users {
		who |= [...]uint32{0o4700, 0o2070, 0o1007, 0o7777}[strings.IndexRune("ugoa", letter)]
	}
	if who == 0 {
		who, masked = 0o7777, umask()
	}
	for ok := operations != ""; ok; {
		operator, rest := operations[0], operations[1:]
		operations = strings.TrimLeft(rest, "rwxXstugo")
		bits := symbolicBits(rest[:len(rest)-len(operations)], perm, isDir) & who &^ masked
		switch operator {
		case '+':
			perm |= bits
		case '-':
			perm &^= bits
		case '=':
			perm = perm&^who | bits
		default:
			return 0, false
		}
		if operations == "" {
			return perm, true
		}
	}
	return 0, false
}

// symbolicBits returns what some letters mean for user, group and others at once.
func symbolicBits(letters string, perm uint32, isDir bool) (bits uint32) {
	for _, letter := range letters {
		switch letter {
		case 'X':
			if isDir || perm&0o111 != 0 {
				bits |= 0o111
			}
		case 'u', 'g', 'o':
			bits |= (perm >> (3 * strings.IndexRune("ogu", letter)) & 7) * 0o111
		default:
			bits |= [...]uint32{0o444, 0o222, 0o111, 0o6000, 0o1000}[strings.IndexRune("rwxst", letter)]
		}
	}
	return bits
}

// Octal prints permissions as Ansible's results have them.
func Octal(perm uint32) string { return fmt.Sprintf("0%03o", perm) }

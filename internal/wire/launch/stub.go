package launch

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
)

// stub is the shell script that receives a helper and becomes it. The braces make the shell read all of it before it
// runs any, so that what follows on the same input is left for head.
//
// The file is created exclusively, in a folder where no other account can replace it, and test -x also fails on a
// noexec mount. Where there is a /proc, it loses its name before it has any content; elsewhere the helper removes it.
// A dd that can count bytes takes half the time that head does.
const stub = `{
echo; echo MARKER PLATFORM
mask=$(umask); umask 077; set -C; file= keep=
SHORTCUT
trap '[ -z "$file" ] || rm -f "$file"' EXIT; trap 'exit 1' HUP INT TERM PIPE
for dir in FOLDERS; do
  [ -d "$dir" ] && [ -w "$dir" ] && { [ -O "$dir" ] || [ -k "$dir" ]; } || continue
  case $dir in AVOID) continue; esac
  file=$dir/NAME
  command exec 3>"$file" || { file=; continue; }
  chmod 700 "$file" && [ -x "$file" ] && break
  rm -f "$file"; file=
done
[ -n "$file" ] || { echo MARKER nowhere; exit 1; }
umask "$mask"
if [ -e /proc/self/fd/3 ]; then exec 4<"$file"; rm -f "$file" && file=; fi
take() { head -c "$size"; }
copy() { dd iflag=fullblock,count_bytes bs=32k status=none "$@"; }
copy count=0 </dev/null 2>/dev/null && take() { copy count="$size"; }
while read -r size packed more || exit 1; do
  if [ "$packed" = true ]; then take | gzip -dc; else take; fi >&3 || { echo "MARKER full $dir"; exit 1; }
  [ "$more" = true ] || break
  echo MARKER more
done
exec 3>&-
[ -n "$file" ] || exec ` + StubDescriptor + ` ARGS ${keep:+` + Keep + ` "$keep"}
"$file" ARGS ` + RemoveSelf + `
exit
}
`

// lookup is the part of the stub that runs a helper from the cache, or else asks for it. The folder is held open, so
// it stays the one that was checked, whoever owns the folders above it. It must belong to the user or to root, and
// let no one else replace the user's files; the helper must be the user's, with one name, and writable by no one.
const lookup = `read -r sum || exit 1
[ -d CACHE ] || mkdir -p CACHE 2>/dev/null
if [ -d /proc/self/fd ] && { command exec 5<CACHE; } 2>/dev/null; then
  user=$(id -u); kept=/proc/self/fd/5/` + CachePrefix + `$user-$sum
  case $(find /proc/self/fd/5/. "$kept" -prune \( \
    -name . \( -user 0 -o -user "$user" \) \( -perm -1000 -o ! -perm -020 ! -perm -002 \) \
    -o -type f -user "$user" -perm 500 -links 1 \) 2>/dev/null) in
  */.) keep=$kept ;;
  */.?"$kept") [ -x "$kept" ] && { umask "$mask"; exec 4<"$kept"; exec ` + StubDescriptor + ` ARGS; }
  esac
fi
echo MARKER more`

// borrow is the part of the stub that runs the very file of the helper which started it, or else asks for a copy. Only
// root and that helper's own account can open it. The process is known by holding the other end of the stub's input,
// since its id alone could be another's in another namespace.
const borrow = `if { command exec 4<LENDER/exe; } 2>/dev/null && [ LENDER/fd/INPUT -ef /proc/self/fd/0 ] && [ -x ` + StubDescriptor + ` ]; then
  umask "$mask"; exec ` + StubDescriptor + ` ARGS
fi
echo MARKER more`

// CachePrefix starts the name of a cached helper. The user's id and the helper's hash follow.
const CachePrefix = ".muster-helper-"

// describeHost prints the platform, and then the path of gzip where a network lies between the two ends. Unpacking
// costs more than it saves where none does.
const describeHost = `$(uname -sm; case $SSH_CONNECTION in (''|127.*|::1\ *) ;; (*) command -v gzip; esac)`

// How a helper learns that the stub started it.
const (
	// StubDescriptor is its name where descriptor 4 is its own nameless file.
	StubDescriptor = "/proc/self/fd/4"
	// RemoveSelf is its last argument where it must unlink its file.
	RemoveSelf = "remove-self"
	// Keep comes before its last argument where that is the place in the cache at which to leave a copy.
	Keep = "keep"
)

// random returns 128 bits as text. The runtime's generator is ChaCha8, seeded by the kernel, and crypto/rand would add
// its ciphers to the helper.
func random() string {
	return strconv.FormatUint(rand.Uint64(), 36) + strconv.FormatUint(rand.Uint64(), 36)
}

// script fills in the stub. The file's name is not the marker, which may have shown in a log.
func (p *Process) script(spec *Spec, marker string, avoid []string) string {
	var platform, shortcut string
	if spec.Choose != nil {
		platform = describeHost
	}
	switch {
	case spec.Cache.Dir != "":
		shortcut = lookup
	case spec.Lend:
		p.in.control(func(fd uintptr) {
			shortcut = strings.NewReplacer("LENDER", "/proc/"+strconv.Itoa(os.Getpid()), "INPUT", strconv.Itoa(int(fd))).Replace(borrow)
		})
	}
	return strings.NewReplacer(
		"CACHE", spec.Cache.Dir,
		"MARKER", marker,
		"PLATFORM", platform,
		"FOLDERS", strings.Join(spec.Folders, " "),
		"AVOID", strings.Join(append(avoid, "''"), "|"),
		"NAME", ".muster-"+random(),
		"ARGS", Flag+" "+string(spec.Role),
	).Replace(strings.Replace(stub, "SHORTCUT", shortcut, 1))
}

// Tether returns a line of POSIX shell that has sh run another with size bytes of the input, and ends all that it
// started if the input ends first. With no terminal to hang up, nothing else tells a command that its login has gone.
func Tether(sh, line string, size int) string {
	feed := ""
	if size > 0 {
		feed = "head -c " + strconv.Itoa(size) + "; "
	}
	watch := `{ read -r _ <&3; kill -0 $$ && kill 0; } >/dev/null 2>&1 &`
	return shell.Join([]string{sh, "-c", "{ " + feed + watch + " } 3<&0 | " + shell.Join([]string{sh, "-c", line})})
}

package launch

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/wire"
)

// An Opening is the marker with which a shell says that it is ready for the stub.
type Opening string

// NewOpening returns one that no banner can hold.
func NewOpening() Opening { return Opening(Greeting + "-" + random()) }

// Line returns the command line of a login, which has sh describe the host and then run the stub. That costs a round trip
// less than asking on the input, which sshd takes only once the command runs. Any login shell can read it.
//
// The same script goes on the input all the same, for a server that ignores the line and starts a shell.
func (o Opening) Line(sh string) string {
	return shell.Join([]string{sh, "-c", o.script(true, "read -r again && ")})
}

// script has read take the stub, since that leaves the rest of the input alone, as a shell that reads its own does not.
func (o Opening) script(describe bool, skip string) string {
	run := "; " + skip + `read -r stub && eval "$stub"; exit 1`
	if describe {
		return "exact=; " + probe + " && exact=exact; echo; echo " + string(o) + " " + describeHost + run
	}
	return "exact=; echo; echo " + string(o) + run
}

// probe succeeds where dd can count bytes. It then takes half the time that head does, and never too much.
const probe = `dd iflag=fullblock,count_bytes status=none count=0 </dev/null 2>/dev/null`

// describeHost prints the platform, and then what is worth knowing of the way there.
const describeHost = `$(uname -sm; echo $exact; case $SSH_CONNECTION in (""|127.*|"::1 "*) ;; (*) echo far; esac; command -v zstd || command -v gzip)`

// preamble starts the first line that follows an opening.
const preamble = `[ -z "${ZSH_VERSION-}" ] || emulate sh; keep=; `

// readStub ends a shortcut that has not led to a helper. A shell reads a line byte by byte, so the stub comes only then.
const readStub = ` echo MARKER more; read -r stub && eval "$stub"`

// stub is the shell script that receives a helper and becomes it. It travels as one line.
//
// The file is created exclusively, in a folder where no other account can replace it, and test -x also fails on a
// noexec mount. Where there is a /proc, it loses its name before it has any content; elsewhere the helper removes it.
const stub = `mask=$(umask); umask 077; set -C; file=;
trap '[ -z "$file" ] || rm -f "$file"' EXIT; trap 'exit 1' HUP INT TERM PIPE;
for dir in FOLDERS; do
  [ -d "$dir" ] && [ -w "$dir" ] && { [ -O "$dir" ] || [ -k "$dir" ]; } || continue;
  case $dir in AVOID) continue; esac;
  file=$dir/NAME;
  command exec 3>"$file" || { file=; continue; };
  chmod 700 "$file" && [ -x "$file" ] && break;
  rm -f "$file"; file=;
done;
[ -n "$file" ] || { echo MARKER nowhere; exit 1; };
umask "$mask";
if [ -e /proc/self/fd/3 ]; then exec 4<"$file"; rm -f "$file" && file=; fi;
take() { head -c "$size"; };
if [ -n "$exact" ] || ` + probe + `; then
  take() { dd iflag=fullblock,count_bytes bs=64k status=none count="$size"; };
fi;
receive() {
  while read -r size more || exit 1; do
    take || return;
    [ "$more" = true ] || return 0;
    echo MARKER more >&6;
  done;
};
{ receive UNPACK >&3; } 6>&1 || { echo "MARKER full $dir"; exit 1; };
exec 3>&-;
[ -n "$file" ] || exec ` + StubDescriptor + ` ARGS ${keep:+` + Keep + ` "$keep"};
"$file" ARGS ` + RemoveSelf + `;
exit`

// lookup is the shortcut that runs a helper from the cache. The folder is held open, so
// it stays the one that was checked, whoever owns the folders above it. It must belong to the user or to root, and
// let no one else replace the user's files; the helper must be the user's, with one name, and writable by no one.
const lookup = `[ -d CACHE ] || (umask 077; mkdir -p CACHE) 2>/dev/null;
if [ -d /proc/self/fd ] && { command exec 5<CACHE; } 2>/dev/null; then
  user=$(id -u); kept=/proc/self/fd/5/` + CachePrefix + `$user-SUM;
  case $(find /proc/self/fd/5/. "$kept" -prune \(
    -name . \( -user 0 -o -user "$user" \) \( -perm -1000 -o ! -perm -020 ! -perm -002 \)
    -o -type f -user "$user" -perm 500 -links 1 \) 2>/dev/null) in
  */.) keep=$kept ;;
  */.?"$kept") [ -x "$kept" ] && { exec 4<"$kept"; exec ` + StubDescriptor + ` ARGS; };
  esac;
fi;`

// borrow is the shortcut that runs the very file of the helper which started it. Only
// root and that helper's own account can open it. The process is known by holding the other end of the stub's input,
// since its id alone could be another's in another namespace.
const borrow = `if { command exec 4<LENDER/exe; } 2>/dev/null && [ LENDER/fd/INPUT -ef /proc/self/fd/0 ] && [ -x ` + StubDescriptor + ` ]; then
  exec ` + StubDescriptor + ` ARGS;
fi;`

// CachePrefix starts the name of a cached helper. The user's id and the helper's hash follow.
const CachePrefix = ".muster-helper-"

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

// scripts returns the lines for a shell: any shortcut, and then the stub. The file's name is not the marker, which may
// have shown in a log.
func (p *Process) scripts(spec *Spec, image *Image, marker string, avoid []string) []string {
	lines := []string{stub}
	switch {
	case spec.Cache.Dir != "":
		lines = []string{lookup + readStub, stub}
	case spec.Lend:
		p.in.control(func(fd uintptr) {
			lines = []string{strings.NewReplacer("LENDER", "/proc/"+strconv.Itoa(os.Getpid()), "INPUT", strconv.Itoa(int(fd))).Replace(borrow) + readStub, stub}
		})
	}
	lines[0] = preamble + lines[0]
	fill := strings.NewReplacer(
		"CACHE", spec.Cache.Dir,
		"MARKER", marker,
		"SUM", shell.Quote(cmp.Or(spec.Cache.Sum, image.Sum)),
		"UNPACK", map[wire.Packing]string{wire.Gzip: "| gzip -dc", wire.Zstd: "| zstd -dc"}[image.Packing],
		"FOLDERS", strings.Join(spec.Folders, " "),
		"AVOID", strings.Join(append(avoid, "''"), "|"),
		"NAME", ".muster-"+random(),
		"ARGS", Flag+" "+string(spec.Role),
	)
	for i, line := range lines {
		lines[i] = fill.Replace(strings.ReplaceAll(line, "\n", " "))
	}
	return lines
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

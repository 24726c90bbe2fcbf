package launch

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// stub is the shell script that receives a helper and becomes it. The braces make the shell read all of it before it
// runs any, so that what follows on the same input is left for head.
//
// The file is created exclusively, in a folder where no other account can replace it, and test -x also fails on a
// noexec mount. Where there is a /proc, it loses its name before it has any content; elsewhere the helper removes it.
const stub = `{
echo; echo MARKER PLATFORM
mask=$(umask); umask 077; set -C; file=
for dir in FOLDERS; do
  [ -d "$dir" ] && [ -w "$dir" ] && { [ -O "$dir" ] || [ -k "$dir" ]; } || continue
  case $dir in AVOID) continue; esac
  command exec 3>"$dir/NAME" || continue
  file=$dir/NAME
  chmod 700 "$file" && [ -x "$file" ] && break
  rm -f "$file"; file=
done
[ -n "$file" ] || { echo MARKER nowhere; exit 1; }
umask "$mask"
if [ -e /proc/self/fd/3 ]; then exec 4<"$file"; rm -f "$file"; file=
else trap 'rm -f "$file"' EXIT; trap 'exit 1' HUP INT TERM PIPE; fi
while read -r size packed more || exit 1; do
  if [ "$packed" = true ]; then head -c "$size" | gzip -dc; else head -c "$size"; fi >&3 || { echo "MARKER full $dir"; exit 1; }
  [ "$more" = true ] || break
  echo MARKER more
done
exec 3>&-
[ -n "$file" ] || exec ` + StubDescriptor + ` ARGS
"$file" ARGS ` + RemoveSelf + `
exit
}
`

// describeHost prints the platform, and then the path of gzip where a network lies between the two ends. Unpacking
// costs more than it saves where none does.
const describeHost = `$(uname -sm; case $SSH_CONNECTION in (''|127.*|::1\ *) ;; (*) command -v gzip; esac)`

// How a helper learns that the stub started it.
const (
	// StubDescriptor is its name where descriptor 4 is its own nameless file.
	StubDescriptor = "/proc/self/fd/4"
	// RemoveSelf is its last argument where it must unlink its file.
	RemoveSelf = "remove-self"
)

// random returns 128 bits as text. The runtime's generator is ChaCha8, seeded by the kernel, and crypto/rand would add
// its ciphers to the helper.
func random() string {
	return strconv.FormatUint(rand.Uint64(), 36) + strconv.FormatUint(rand.Uint64(), 36)
}

// script fills in the stub. The file's name is not the marker, which may have shown in a log.
func script(spec *Spec, marker string, avoid []string) string {
	platform := ""
	if spec.Choose != nil {
		platform = describeHost
	}
	return strings.NewReplacer(
		"MARKER", marker,
		"PLATFORM", platform,
		"FOLDERS", strings.Join(spec.Folders, " "),
		"AVOID", strings.Join(append(avoid, "''"), "|"),
		"NAME", ".muster-"+random(),
		"ARGS", Flag+" "+string(spec.Role),
	).Replace(stub)
}

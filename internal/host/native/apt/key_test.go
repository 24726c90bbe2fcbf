package apt

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire"
)

// The server asks for no password, since dirmngr sends none over HKP. Each gpg stands behind a script that notes its arguments.
func TestAKeyServersCredentialsReachNoArguments(t *testing.T) {
	testbed.Need(t, "apt-key", "gpg", "dirmngr")
	dir := t.TempDir()
	id := strings.TrimSpace(moduletest.Sh(t, dir, `export GNUPGHOME=$(mktemp -d); trap 'gpgconf --kill all; rm -r $GNUPGHOME' EXIT
		gpg -q --batch --passphrase '' --quick-generate-key ann ed25519 2>log; mkdir pks bin; gpg --armor --export >pks/lookup; : >ring.gpg
		printf '#!/bin/sh\necho "$*" >>%s/arguments; exec %s "$@"\n' $PWD $(command -v gpg) >bin/gpg; chmod +x bin/gpg
		gpg -k --with-colons 2>log | awk -F: '/^fpr/ { print $10 }'`))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	args := value.DictOf("id", "0x"+id, "keyring", dir+"/ring.gpg", "keyserver", strings.Replace(server.URL, "http://", "hkp://ann:sesame@", 1))
	for _, changed := range []bool{true, false} {
		result := RareModules().Run(t.Context(), &wire.Call{Module: "apt_key", Args: args, Dir: dir, Env: []string{"PATH=" + dir + "/bin:/usr/bin:/bin"}})
		if result.Values.Has("failed") || value.Truth(result.Values.At("changed")) != changed {
			t.Fatal(value.Repr(result.Values))
		}
	}
	moduletest.Sh(t, dir, "test -s ring.gpg; grep -q recv-keys arguments; ! grep sesame arguments")
}

func TestAPasswordThatAptTakesOnlyAsAnArgumentIsLeftToAnsible(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	dir := t.TempDir()
	args := value.DictOf("keyring", dir+"/ring.gpg", "url", strings.Replace(server.URL, "//", "//ann:open%20sesame@", 1))
	result := RareModules().Run(t.Context(), &wire.Call{Module: "apt_key", Args: args, Dir: dir})
	if said := value.Repr(result.Values); !result.Values.Has(wire.NotNativeKey) || strings.Contains(said, "sesame") {
		t.Error(said)
	}
}

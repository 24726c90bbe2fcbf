package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

// Trust says which signatures the manifest of a collection must have. The zero Trust has no keyring, and needs none.
type Trust struct {
	// Keyring is a file of public keys.
	Keyring string
	// Disabled checks nothing, and warns of nothing.
	Disabled bool
	// Count is how many keys must have signed a collection that has any signature. Zero stands for all that did.
	Count int
	// Strict refuses a collection without a valid signature.
	Strict bool
	// Ignored are the [StatusCodes] that do not count against a collection.
	Ignored []string
	// Sources are the URLs of signatures beside those of the servers, by collection.
	Sources map[string][]string
}

// StatusCodes are those with which gpg says what is wrong with a signature.
var StatusCodes = strings.Fields("EXPSIG EXPKEYSIG REVKEYSIG BADSIG ERRSIG NO_PUBKEY MISSING_PASSPHRASE BAD_PASSPHRASE NODATA " +
	"UNEXPECTED ERROR FAILURE BADARMOR KEYEXPIRED KEYREVOKED NO_SECKEY")

// Require sets Count and Strict from a number or "all", with a + before it for strict.
func (t *Trust) Require(count string) (err error) {
	number, strict := strings.CutPrefix(count, "+")
	if t.Count, t.Strict = 0, strict; number == "all" || number == "-1" {
		return nil
	}
	if t.Count, err = strconv.Atoi(number); err != nil || t.Count < 1 {
		return fmt.Errorf("The required count of valid signatures is '%s'. It must be a positive number or 'all', with or without a + before it.", count)
	}
	return nil
}

// Check refuses a Trust that asks for what it cannot do.
func (t *Trust) Check() error {
	for _, code := range t.Ignored {
		if !slices.Contains(StatusCodes, code) {
			return fmt.Errorf("'%s' is not one of gpg's status codes: %s", code, strings.Join(StatusCodes, ", "))
		}
	}
	if t.Disabled {
		return nil
	}
	if t.Keyring != "" {
		if _, err := os.Stat(t.Keyring); err != nil {
			return fmt.Errorf("The keyring cannot be read: %w", err)
		}
		return nil
	}
	for name := range t.Sources {
		return fmt.Errorf("Signatures were provided to verify %s but no keyring was configured.", urlcreds.Redact(name))
	}
	if t.Strict {
		return errors.New("A valid signature is required, but no keyring was configured.")
	}
	return nil
}

// signature is a detached one of MANIFEST.json, as a server lists it.
type signature struct{ Signature string }

// maxSignature is far more than the largest key makes.
const maxSignature = 1 << 20

// addSignatures fetches those that the user has named for a collection.
func (in *Installer) addSignatures(ctx context.Context, c *candidate) error {
	for _, source := range in.Trust.Sources[c.name] {
		body, err := openSource(ctx, cmp.Or(c.server, in.Servers[0]), source)
		var text []byte
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(body, maxSignature))
			body.Close()
		}
		if err != nil {
			return fmt.Errorf("the signature %s cannot be read: %w", urlcreds.Redact(source), err)
		}
		c.signatures = append(c.signatures, signature{string(text)})
	}
	return nil
}

// judgeSignatures reports whether the manifest of a collection is signed as it must be, and says what is wrong if not.
func (in *Installer) judgeSignatures(ctx context.Context, c *candidate) (acceptable bool, err error) {
	t := &in.Trust
	if t.Disabled {
		return true, nil
	}
	if t.Keyring == "" {
		if len(c.signatures) > 0 {
			in.Warn.Warnf(diag.Pos{}, "The signatures of %s are not checked, since no keyring was configured.", c)
		}
		return true, nil
	}
	if err := in.addSignatures(ctx, c); err != nil {
		return false, err
	}
	signers, faults := map[string]bool{}, []string{} // one key counts once, however often it has signed
	for _, s := range c.signatures {
		signer, codes, err := in.gpgVerify(ctx, s, filepath.Join(c.tree, manifestFile))
		switch {
		case err != nil:
			return false, err
		case signer != "":
			signers[signer] = true
		case slices.ContainsFunc(codes, func(code string) bool { return !slices.Contains(t.Ignored, code) }):
			faults = append(faults, "gpg reports "+strings.Join(codes, ", "))
		}
	}
	switch {
	case t.Strict && len(signers) == 0:
		faults = append([]string{"no successful signatures"}, faults...)
	case t.Count > 0 && len(c.signatures) > 0 && len(signers) < t.Count:
		faults = append([]string{fmt.Sprintf("fewer successful signatures than required (%d of %d)", len(signers), t.Count)}, faults...)
	case t.Count > 0 || len(faults) == 0:
		c.signed = len(signers) > 0
		return true, nil
	}
	in.sayf("Signature verification failed for '%s': %s", c.name, strings.Join(faults, "; "))
	return false, nil
}

// gpgVerify returns the fingerprint of the key that made a good signature, or else what gpg finds wrong.
func (in *Installer) gpgVerify(ctx context.Context, s signature, manifest string) (signer string, codes []string, err error) {
	// In a home of its own, gpg has no other keys, and no option that would fetch one or set the keyring aside.
	home, err := os.MkdirTemp(in.staging, "")
	if err != nil {
		return "", nil, err
	}
	keyring, err := filepath.Abs(in.Trust.Keyring)
	if err != nil {
		return "", nil, err
	}
	cmd := exec.CommandContext(ctx, "gpg", "--homedir", home, "--batch", "--no-tty", "--no-autostart", "--lock-never", "--trust-model", "always",
		"--status-fd", "1", "--no-default-keyring", "--keyring", keyring, "--verify", "--", "-", manifest)
	cmd.Stdin = strings.NewReader(s.Signature)
	status, err := cmd.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return "", nil, fmt.Errorf("gpg is needed to check signatures: %w", err)
	}
	// An expired or revoked key makes a signature that is valid, and not good. One text may hold several, and all must be both.
	good, valid := 0, 0
	for line := range strings.Lines(string(status)) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[1] == "GOODSIG":
			good++
		case words[1] == "VALIDSIG":
			signer, valid = words[len(words)-1], valid+1
		case slices.Contains(StatusCodes, words[1]) && !slices.Contains(codes, words[1]):
			codes = append(codes, words[1])
		}
	}
	if good > 0 && good == valid && err == nil {
		return signer, nil, nil
	}
	if codes == nil {
		codes = []string{"FAILURE"}
	}
	return "", codes, nil
}

// checkSigned holds a staged collection to its signatures. They cover only the manifest, and so all else must follow from that.
func (in *Installer) checkSigned(ctx context.Context, c *candidate) error {
	if acceptable, err := in.judgeSignatures(ctx, c); err != nil {
		return err
	} else if !acceptable {
		return fmt.Errorf("Not installing %s because GnuPG signature verification failed.", c.name)
	} else if !c.signed {
		return nil
	}
	if inside, err := describe(c.tree); err != nil {
		return err
	} else if inside.String() != c.String() {
		return fmt.Errorf("what is signed is %s", inside)
	}
	modified, err := modifiedFiles(c.tree, func(string) bool { return false })
	if err == nil && len(modified) > 0 {
		return fmt.Errorf("the signed manifest does not vouch for '%s'", modified[0])
	}
	return err
}

// sourceInfo is where Ansible too keeps the signatures that an installed collection came with.
func sourceInfo(folder string, c *candidate) string {
	return filepath.Join(folder, c.name+"-"+filepath.Base(c.version)+".info", "GALAXY.yml")
}

// keepSignatures saves those of a collection that has been installed, so that it can be verified offline.
func (in *Installer) keepSignatures(c *candidate) error {
	path := sourceInfo(in.Dir, c)
	if err := os.RemoveAll(filepath.Dir(path)); err != nil || c.server == nil || len(c.signatures) == 0 {
		return err
	}
	var signatures []any
	for _, s := range c.signatures {
		signatures = append(signatures, value.DictOf("signature", s.Signature))
	}
	namespace, name, _ := strings.Cut(c.name, ".")
	text, err := yaml.Dump(value.DictOf("format_version", "1.0.0", "namespace", namespace, "name", name, "version", c.version,
		"server", urlcreds.Redact(c.server.URL), "download_url", urlcreds.Redact(c.url), "version_url", urlcreds.Redact(c.versionURL), "signatures", signatures), yaml.Style{})
	return cmp.Or(err, os.Mkdir(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
}

func keptSignatures(c *candidate) (signatures []signature, err error) {
	info, err := readMapping(sourceInfo(filepath.Dir(filepath.Dir(c.tree)), c))
	for _, item := range value.Items(info.At("signatures")) {
		entry, _ := item.(*value.Dict)
		signatures = append(signatures, signature{text(entry, "signature")})
	}
	return signatures, err
}

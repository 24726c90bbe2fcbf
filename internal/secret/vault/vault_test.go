package vault_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/secret/vault"
	"github.com/muster/muster/internal/testbed"
)

var (
	dev  = vault.Secret{ID: "dev", Password: "one"}
	prod = vault.Secret{ID: "prod", Password: "two"}
	both = vault.Keyring{Secrets: []vault.Secret{dev, prod}}
)

func encrypt(t testing.TB, plaintext string, secret vault.Secret) string {
	t.Helper()
	text, err := vault.Encrypt([]byte(plaintext), secret, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRoundTrip(t *testing.T) {
	for _, plaintext := range []string{"", "sixteen bytes...", "\x00\xff\n"} {
		text := encrypt(t, plaintext, prod)
		for _, form := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text)} {
			if got, secret, err := both.Decrypt([]byte(form)); string(got) != plaintext || secret != prod || err != nil {
				t.Errorf("%q came back as %q by %v, %v", plaintext, got, secret, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	text := []byte(encrypt(t, "x", vault.Secret{ID: "other", Password: "one"}))
	if _, _, err := both.Decrypt(text); err != nil {
		t.Error(err)
	}
	if _, _, err := (vault.Keyring{Secrets: both.Secrets, MatchID: true}).Decrypt(text); !errors.Is(err, vault.ErrWrongSecrets) {
		t.Error("another label was tried:", err)
	}
	tampered := slices.Concat(text[:len(text)-1], []byte("3030"))
	if _, _, err := both.Decrypt(tampered); !errors.Is(err, vault.ErrWrongSecrets) {
		t.Error("a changed vault was opened:", err)
	}
	for _, damaged := range [][]byte{text[:20], text[:100], bytes.Replace(text, []byte("AES256"), []byte("AES"), 1)} {
		if _, _, err := both.Decrypt(damaged); err == nil {
			t.Errorf("%q was opened", damaged)
		}
	}
}

func TestGather(t *testing.T) {
	dir := testbed.Tree(t, map[string]string{
		"file": " one\r\n", "sealed": encrypt(t, "inner", dev), "x-client.sh": "#!/bin/sh\necho \"$2 \"", "fails.sh": "#!/bin/sh\nexit 3",
	})
	request := vault.Request{
		IDs:    []string{"file", "a@sealed", "b@x-client.sh", "c@fails.sh", "d@prompt"},
		Prompt: func(question string) (string, error) { return question, nil },
		Expand: func(path string) string { return filepath.Join(dir, path) },
	}
	ring, err := request.Gather(t.Context())
	want := []vault.Secret{
		{ID: "default", Password: "one"}, {ID: "a", Password: "inner"}, {ID: "b", Password: "b "},
		{ID: "d", Password: "Vault password (d):"},
	}
	if err != nil || !slices.Equal(ring.Secrets, want) {
		t.Errorf("got %q, %v", ring.Secrets, err)
	}
	for id, want := range map[string]string{"missing": "was not found", "fails.sh": "non-zero (3)", "prompt": "do not match"} {
		request.IDs, request.New = []string{id}, true
		if _, err := request.Gather(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", id, err)
		}
	}
}

func TestEditingInlineValues(t *testing.T) {
	block := func(plaintext string, secret vault.Secret) string {
		return "!vault | # note\n      " + strings.ReplaceAll(strings.TrimSpace(encrypt(t, plaintext, secret)), "\n", "\n      ")
	}
	quoted := "!vault " + value.JSON(encrypt(t, "in flow", dev), value.JSONStyle{})
	original := "list:\n  - é: &x " + block("a\n b\n", dev) + "\n\n    other: *x\n  - " + block(" \n\n", prod) + "\nflow: [" + quoted + ", 1]\n"
	for _, original := range []string{original, strings.ReplaceAll(original, "\n", "\r\n")} {
		draft, err := both.OpenInline([]byte(original), "f")
		if err != nil {
			t.Fatal(err)
		}
		if same, err := draft.Seal(draft.Text, nil); string(same) != original {
			t.Fatalf("no edit gave %s, %v", same, err)
		}
		edited := strings.NewReplacer("in flow", "changed", `" \n\n"`, "plain words").Replace(string(draft.Text))
		sealed, err := draft.Seal([]byte(edited), nil)
		if err != nil {
			t.Fatal(err)
		}
		values, _ := yaml.FindTagged(sealed, "f", "!vault")
		var got []string
		for _, v := range values {
			plaintext, secret, _ := both.Decrypt([]byte(v.Text))
			got = append(got, secret.ID+":"+string(plaintext))
		}
		if want := []string{"dev:a\n b\n", "prod:plain words", "dev:changed"}; !slices.Equal(got, want) {
			t.Errorf("got %q from\n%s", got, sealed)
		}
		for _, addition := range []string{"new: !plaintext x\n", "new: !plaintext [x]\n"} {
			if _, err := draft.Seal([]byte(edited+addition), nil); err == nil {
				t.Errorf("%q was sealed, with a guess at its password", addition)
			}
		}
	}
}

func FuzzDecrypt(f *testing.F) {
	f.Add(encrypt(f, "text", prod))
	f.Fuzz(func(t *testing.T, text string) {
		if got, _, err := both.Decrypt([]byte(text)); err == nil && string(got) != "text" {
			t.Fatalf("forged %q", got)
		}
	})
}

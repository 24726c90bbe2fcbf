package filter

import (
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/crypt"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/secret/vault"
)

func addSecrets(l jinja.Library) {
	l.Add("password_hash(password, hashtype='sha512', salt=None, salt_size=None, rounds=None, ident=None)", jinja.Impure,
		func(c jinja.Call) any {
			if c.Args[3] != nil && !jinja.IsNumber(c.Args[3]) {
				jinja.Failf("salt_size must be an integer")
			}
			plugin.Varies(c.State, "a random salt", c.Args[2] == nil)
			opts := crypt.Options{Salt: c.Text(c.Args[2]), SaltSize: c.IntOr(3, 0), Rounds: c.IntOr(4, 0), Ident: c.Text(c.Args[5])}
			hash, err := crypt.Hash(c.String(1), jinja.UTF8(secretText(c, 0, "secret must be unicode or bytes")), opts)
			if err != nil {
				jinja.Failf("Could not hash the secret: %w", err)
			}
			return hash
		})
	l.Add("vault(data, secret, salt=None, vault_id='filter_default', wrap_object=False)", jinja.Impure, encrypt)
	l.Add("unvault(vault, secret, vault_id='filter_default')", jinja.Raw, decrypt)
}

func secretText(c jinja.Call, i int, complaint string) string {
	if kind := jinja.TypeName(jinja.Need(c.Args[i])); kind != "str" && kind != "bytes" {
		jinja.Failf("%s, instead we got <class '%s'>.", complaint, kind)
	}
	return bytesOf(c, i)
}

func vaultSecret(c jinja.Call, id int) vault.Secret {
	return vault.Secret{ID: c.String(id), Password: secretText(c, 1, "Secret passed is required to be a string")}
}

func encrypt(c jinja.Call) any {
	secret, text := vaultSecret(c, 3), secretText(c, 0, "Can only vault strings")
	plugin.Varies(c.State, "a random salt", c.Args[2] == nil)
	var salt []byte
	if c.Args[2] != nil {
		salt = []byte(bytesOf(c, 2))
	}
	sealed, err := vault.Encrypt([]byte(text), secret, salt)
	if err != nil {
		jinja.Failf("Unable to encrypt: %w", err)
	} else if c.Bool(4) {
		return &value.Vaulted{Ciphertext: string(sealed), Decrypt: func() (string, error) { return text, nil }}
	}
	return string(sealed)
}

func decrypt(c jinja.Call) any {
	var sealed string
	if inline := c.Vault(c.Args[0]); inline != nil {
		sealed = inline.Ciphertext
	} else {
		sealed = secretText(c, 0, "Vault should be in the form of a string")
	}
	keyring := vault.Keyring{Secrets: []vault.Secret{vaultSecret(c, 2)}}
	if !vault.IsEncrypted([]byte(sealed)) {
		return sealed
	}
	text, _, err := keyring.Decrypt([]byte(sealed))
	if err != nil {
		jinja.Failf("Unable to decrypt: %w", err)
	}
	c.ReadSecret(string(text))
	return string(text)
}

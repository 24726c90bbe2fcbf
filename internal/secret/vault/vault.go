// Package vault reads and writes Ansible Vault's format, versions 1.1 and 1.2, and gathers the passwords for it.
//
// The cryptography is the standard library's. Only the envelope is written here.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/bom"
)

// DefaultID labels a password that was given no label. It is not written into the header.
const DefaultID = "default"

const (
	magic      = "$ANSIBLE_VAULT"
	cipherName = "AES256"
	keySize    = 32
	saltSize   = 32
	iterations = 10000
	lineLength = 80
)

type sentinel string

func (s sentinel) Error() string { return string(s) }

// Errors whose words programs match.
const (
	ErrNotEncrypted = sentinel("Input is not vault encrypted data.")
	ErrNoSecrets    = sentinel("Attempting to decrypt but no vault secrets found.")
	ErrWrongSecrets = sentinel("Decryption failed (no vault secrets were found that could decrypt).")
)

// Secret is a password with its label.
type Secret struct{ ID, Password string }

// Keyring is the passwords of a run. The zero Keyring has none.
type Keyring struct {
	Secrets []Secret
	// MatchID tries only the passwords whose label is the one in the header.
	MatchID bool
}

// IsEncrypted reports whether data starts as a vault does.
func IsEncrypted(data []byte) bool {
	return bytes.HasPrefix(bom.Trim(data), []byte(magic))
}

// Encrypt returns the text of a vault. A nil salt is drawn at random.
func Encrypt(plaintext []byte, secret Secret, salt []byte) ([]byte, error) {
	if len(salt) == 0 {
		salt = make([]byte, saltSize)
		_, _ = rand.Read(salt) // it never fails
	}
	k, err := deriveKeys(secret.Password, salt)
	if err != nil {
		return nil, err
	}
	padding := aes.BlockSize - len(plaintext)%aes.BlockSize
	ciphertext := slices.Concat(plaintext, bytes.Repeat([]byte{byte(padding)}, padding))
	k.stream.XORKeyStream(ciphertext, ciphertext)

	text := []byte(magic + ";1.1;" + cipherName + "\n")
	if secret.ID != "" && secret.ID != DefaultID {
		text = []byte(magic + ";1.2;" + cipherName + ";" + secret.ID + "\n")
	}
	body := hex.AppendEncode(nil, fmt.Appendf(nil, "%x\n%x\n%x", salt, k.sum(ciphertext), ciphertext))
	for line := range slices.Chunk(body, lineLength) {
		text = append(append(text, line...), '\n')
	}
	return text, nil
}

// Decrypt opens a vault. It also returns the password that did it, under the label that the vault bears.
func (r Keyring) Decrypt(data []byte) ([]byte, Secret, error) {
	if !IsEncrypted(data) {
		return nil, Secret{}, ErrNotEncrypted
	}
	if len(r.Secrets) == 0 {
		return nil, Secret{}, ErrNoSecrets
	}
	e, err := parseEnvelope(data)
	if err != nil {
		return nil, Secret{}, err
	}
	for _, secret := range r.candidates(e.id) {
		k, err := deriveKeys(secret.Password, e.salt)
		if err != nil {
			return nil, Secret{}, err
		}
		if hmac.Equal(k.sum(e.ciphertext), e.sum) {
			k.stream.XORKeyStream(e.ciphertext, e.ciphertext)
			plaintext, err := unpad(e.ciphertext)
			return plaintext, Secret{ID: e.id, Password: secret.Password}, err
		}
	}
	return nil, Secret{}, ErrWrongSecrets
}

// candidates returns the passwords to try, those with the right label first.
func (r Keyring) candidates(id string) []Secret {
	var matching, others []Secret
	for _, secret := range r.Secrets {
		if secret.ID == id {
			matching = append(matching, secret)
		} else if !r.MatchID {
			others = append(others, secret)
		}
	}
	return append(matching, others...)
}

type envelope struct {
	id                    string
	salt, sum, ciphertext []byte
}

func parseEnvelope(data []byte) (envelope, error) {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	fields := strings.Split(strings.TrimSpace(string(header)), ";")
	if len(fields) < 3 {
		return envelope{}, failf("Vault envelope format error: the header needs a version and a cipher")
	}
	if name := strings.TrimSpace(fields[2]); name != cipherName {
		return envelope{}, fmt.Errorf("the vault cipher %.20q is not supported, only %s is", name, cipherName)
	}
	e := envelope{id: DefaultID}
	if len(fields) > 3 {
		e.id = strings.TrimSpace(fields[3])
	}
	body, err := hex.AppendDecode(nil, bytes.Join(bytes.Fields(body), nil))
	parts := bytes.SplitN(body, []byte("\n"), 3)
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = hex.AppendDecode(nil, parts[i])
	}
	switch {
	case errors.Is(err, hex.ErrLength):
		return envelope{}, failf("Vault format unhexlify error: Odd-length string")
	case err != nil:
		return envelope{}, failf("Vault format unhexlify error: Non-hexadecimal digit found")
	case len(parts) != 3:
		return envelope{}, failf("Vault format unhexlify error: the text was cut short")
	}
	e.salt, e.sum, e.ciphertext = parts[0], parts[1], parts[2]
	return e, nil
}

type keys struct {
	stream cipher.Stream
	macKey []byte
}

func deriveKeys(password string, salt []byte) (keys, error) {
	material, err := pbkdf2.Key(sha256.New, password, salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return keys{}, err
	}
	block, err := aes.NewCipher(material[:keySize])
	if err != nil {
		return keys{}, err
	}
	return keys{cipher.NewCTR(block, material[2*keySize:]), material[keySize : 2*keySize]}, nil
}

func (k keys) sum(ciphertext []byte) []byte {
	mac := hmac.New(sha256.New, k.macKey)
	mac.Write(ciphertext)
	return mac.Sum(nil)
}

func unpad(padded []byte) ([]byte, error) {
	if len(padded) > 0 {
		if padding := int(padded[len(padded)-1]); padding > 0 && padding <= min(aes.BlockSize, len(padded)) {
			return padded[:len(padded)-padding], nil
		}
	}
	return nil, errors.New("the vault's padding is invalid")
}

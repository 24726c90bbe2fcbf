package crypt_test

import (
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/muster/muster/internal/project/template/crypt"
)

// The other schemes are among the cases of package template, which are proved against Ansible.
func TestBcryptAgreesWithAnotherImplementation(t *testing.T) {
	for _, password := range []string{"", "pw", "é and a much longer phrase than eight bytes"} {
		hash, err := crypt.Hash("blowfish", password, crypt.Options{Rounds: 4})
		if err == nil {
			err = bcrypt.CompareHashAndPassword([]byte(hash), []byte(password))
		}
		if err != nil {
			t.Errorf("%q as %s: %v", password, hash, err)
		}
	}
}

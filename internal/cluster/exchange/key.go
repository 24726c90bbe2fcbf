package exchange

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/muster/muster/internal/base/bom"
)

// Key is the secret that the clients and workers of a cluster share, and its servers do not have.
type Key [32]byte

const keyPrefix = "muster-cluster-key-1:"

// WriteKey makes a file with a new key. It replaces none.
func WriteKey(path string) error {
	var key Key
	rand.Read(key[:])
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, keyPrefix+base64.RawURLEncoding.EncodeToString(key[:]))
	return errors.Join(err, file.Close())
}

// ReadKey reads what [WriteKey] wrote, unless every account could.
func ReadKey(path string) (key Key, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&0o006 != 0 {
		return key, fmt.Errorf("%s is open to every account, and whoever has it can run anything on the hosts: run chmod o-rw on it", path)
	}
	encoded, marked := strings.CutPrefix(strings.TrimSpace(bom.Trim(string(text))), keyPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !marked || err != nil || len(data) != len(key) {
		return key, fmt.Errorf("%s is not a key that 'muster cluster key' made", path)
	}
	return Key(data), nil
}

// A sealer encrypts what belongs to one topic. Each piece is bound to its place, so none can be moved or repeated.
type sealer struct{ aead cipher.AEAD }

func (k Key) sealer(topic string) sealer {
	// These fail only for sizes other than those here.
	derived, _ := hkdf.Key(sha256.New, k[:], nil, "muster exchange 1 "+topic, 32)
	block, _ := aes.NewCipher(derived)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}
}

func (s sealer) seal(place string, plain []byte) []byte {
	return s.aead.Seal(nil, nil, plain, []byte(place))
}

var errForged = errors.New("the database holds something that was not written with the cluster's key")

func (s sealer) open(place string, sealed []byte) ([]byte, error) {
	plain, err := s.aead.Open(nil, nil, sealed, []byte(place))
	if err != nil {
		return nil, errForged
	}
	return plain, nil
}

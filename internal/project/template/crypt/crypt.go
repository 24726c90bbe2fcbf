// Package crypt makes the password hashes of /etc/shadow, with the defaults of Python's passlib.
//
// golang.org/x/crypto has neither MD5-crypt nor SHA-crypt, and its bcrypt takes no salt, which password_hash needs to
// give the same hash on every run.
package crypt

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is defined on it
)

// Options say how to hash. Zero values are defaults.
type Options struct {
	Salt     string
	SaltSize int
	Rounds   int
	Ident    string // bcrypt's version
}

type scheme struct {
	saltSize                     int
	rounds, minRounds, maxRounds int
	hash                         func(password []byte, opts Options) (string, error)
}

const alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func find(name string) (scheme, error) {
	switch strings.TrimSuffix(name, "_crypt") {
	case "md5":
		return scheme{8, 1000, 0, 1 << 30, md5Crypt}, nil
	case "sha256":
		return scheme{16, 535000, 1000, 999999999, shaCrypt("5", sha256.New)}, nil
	case "sha512":
		return scheme{16, 656000, 1000, 999999999, shaCrypt("6", sha512.New)}, nil
	case "bcrypt", "blowfish":
		return scheme{22, 12, 4, 31, bcrypt}, nil
	}
	return scheme{}, fmt.Errorf("%s is not in the list of supported passlib algorithms: md5, blowfish, sha256, sha512", name)
}

// Has reports whether [Hash] knows a scheme.
func Has(name string) bool {
	_, err := find(name)
	return err == nil
}

// Salt returns a random salt for a scheme, of the usual size if size is 0.
func Salt(name string, size int) (string, error) {
	s, err := find(name)
	if size < 0 || size > s.saltSize {
		return "", cmp.Or(err, fmt.Errorf("salt too large (%s requires <= %d chars)", name, s.saltSize))
	}
	salt := make([]byte, cmp.Or(size, s.saltSize))
	rand.Read(salt)
	for i, b := range salt {
		salt[i] = alphabet[b%64]
	}
	return string(salt), err
}

// Hash hashes a password by a scheme: md5, sha256 or sha512, each with or without _crypt, or bcrypt or blowfish.
func Hash(name, password string, opts Options) (string, error) {
	s, err := find(name)
	if err != nil {
		return "", err
	}
	if opts.Salt == "" {
		opts.Salt, err = Salt(name, opts.SaltSize)
	}
	switch opts.Rounds = cmp.Or(opts.Rounds, s.rounds); {
	case err != nil:
		return "", err
	case len(opts.Salt) > s.saltSize:
		return "", fmt.Errorf("salt too large (%s requires <= %d chars)", name, s.saltSize)
	case strings.Trim(opts.Salt, alphabet) != "":
		return "", fmt.Errorf("invalid characters in %s salt", name)
	case opts.Rounds < s.minRounds || opts.Rounds > s.maxRounds:
		return "", fmt.Errorf("the rounds of %s must be from %d to %d", name, s.minRounds, s.maxRounds)
	case len(password) > 4096 || strings.Contains(password, "\x00"):
		return "", errors.New("a password has at most 4096 bytes, and no NUL")
	}
	return s.hash([]byte(password), opts)
}

func sum(h hash.Hash, parts ...[]byte) []byte {
	h.Reset()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

// cycle repeats data up to a length.
func cycle(data []byte, n int) []byte { return bytes.Repeat(data, n/len(data)+1)[:n] }

// stretch is the slow loop that the MD5 and SHA schemes share.
func stretch(h hash.Hash, digest, password, salt []byte, rounds int) []byte {
	for i := range rounds {
		first, last := digest, password
		if i%2 == 1 {
			first, last = last, first
		}
		h.Reset()
		if h.Write(first); i%3 != 0 {
			h.Write(salt)
		}
		if i%7 != 0 {
			h.Write(password)
		}
		h.Write(last)
		digest = h.Sum(digest[:0])
	}
	return digest
}

// encode writes the bytes of a digest in some order, in groups of three, with the low bits first.
func encode(digest []byte, order []int) string {
	var text []byte
	for group := range slices.Chunk(order, 3) {
		bits := 0
		for _, i := range group {
			bits = bits<<8 | int(digest[i])
		}
		for range len(group) + 1 {
			text, bits = append(text, alphabet[bits%64]), bits>>6
		}
	}
	return string(text)
}

func md5Crypt(password []byte, opts Options) (string, error) {
	h, salt := md5.New(), []byte(opts.Salt)
	start := slices.Concat(password, []byte("$1$"), salt, cycle(sum(h, password, salt, password), len(password)))
	for n := len(password); n > 0; n >>= 1 {
		start = append(start, [...]byte{password[0], 0}[n&1])
	}
	digest := stretch(h, sum(h, start), password, salt, 1000)
	return "$1$" + opts.Salt + "$" + encode(digest, []int{0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11}), nil
}

func shaCrypt(id string, newHash func() hash.Hash) func([]byte, Options) (string, error) {
	return func(password []byte, opts Options) (string, error) {
		h, salt := newHash(), []byte(opts.Salt)
		alternate := sum(h, password, salt, password)
		start := slices.Concat(password, salt, cycle(alternate, len(password)))
		for n := len(password); n > 0; n >>= 1 {
			start = append(start, [...][]byte{password, alternate}[n&1]...)
		}
		digest := sum(h, start)
		digest = stretch(h, digest, cycle(sum(h, bytes.Repeat(password, len(password))), len(password)),
			cycle(sum(h, bytes.Repeat(salt, 16+int(digest[0]))), len(salt)), opts.Rounds)
		prefix := "$" + id + "$"
		if opts.Rounds != 5000 {
			prefix += fmt.Sprintf("rounds=%d$", opts.Rounds)
		}
		return prefix + opts.Salt + "$" + encode(digest, shaOrder(len(digest))), nil
	}
}

// shaOrder deals a digest into three piles, and takes one byte from each in rotating order.
func shaOrder(size int) (order []int) {
	pile, turn := size/3, 1
	if size == sha256.Size {
		turn = 2
	}
	for i := range pile {
		for j := range 3 {
			order = append(order, i+(i*turn+j)%3*pile)
		}
	}
	for i := size - 1; i >= 3*pile; i-- {
		order = append(order, i)
	}
	return order
}

// bcrypt is written out because the one in x/crypto cannot be given a salt.
func bcrypt(password []byte, opts Options) (string, error) {
	coding := base64.NewEncoding(alphabet[:2] + alphabet[12:] + alphabet[2:12]).WithPadding(base64.NoPadding)
	ident := cmp.Or(opts.Ident, "2b")
	salt, err := coding.DecodeString(opts.Salt)
	if err != nil || len(salt) != 16 {
		return "", errors.New("invalid salt size: bcrypt requires exactly 22 chars")
	} else if !slices.Contains([]string{"2", "2a", "2b", "2y"}, ident) {
		return "", fmt.Errorf("invalid ident: %s", ident)
	}
	if ident != "2" || len(password) == 0 {
		password = append(password, 0)
	}
	cipher, err := blowfish.NewSaltedCipher(password, salt)
	if err != nil {
		return "", err
	}
	for range 1 << opts.Rounds {
		blowfish.ExpandKey(password, cipher)
		blowfish.ExpandKey(salt, cipher)
	}
	text := []byte("OrpheanBeholderScryDoubt")
	for block := range slices.Chunk(text, 8) {
		for range 64 {
			cipher.Encrypt(block, block)
		}
	}
	return fmt.Sprintf("$%s$%02d$%s%s", ident, opts.Rounds, coding.EncodeToString(salt), coding.EncodeToString(text[:23])), nil
}

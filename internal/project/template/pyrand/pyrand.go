// Package pyrand is Python's random.Random, so that a seed gives the numbers that it gives under Ansible.
package pyrand

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"github.com/muster/muster/internal/lang/value"
)

// Rand draws numbers from a source of 32-bit words.
type Rand struct{ word func() uint32 }

// New returns the generator for a seed. Without one, it draws from the system's secure generator, as passwords need.
func New(seed any) (Rand, error) {
	var key *big.Int
	switch seed := seed.(type) {
	case nil:
		return Rand{secureWord}, nil
	case bool:
		if key = new(big.Int); seed {
			key.SetInt64(1)
		}
	case int64:
		key = big.NewInt(seed)
	case *big.Int:
		key = seed
	case float64:
		key = new(big.Int).SetUint64(uint64(hashFloat(seed)))
	case value.Bytes:
		return New(string(seed))
	case string:
		sum := sha512.Sum512([]byte(seed))
		key = new(big.Int).SetBytes(append([]byte(seed), sum[:]...))
	default:
		return Rand{}, fmt.Errorf("a seed is a number or a string, not a %s", value.TypeName(seed))
	}
	return Rand{newTwister(key).next}, nil
}

func secureWord() uint32 {
	var word [4]byte
	rand.Read(word[:])
	return binary.LittleEndian.Uint32(word[:])
}

// hashFloat is Python's hash: the value as a fraction, modulo the prime 2^61-1.
func hashFloat(f float64) int64 {
	fraction, exponent := math.Frexp(math.Abs(f))
	hash := new(big.Int).Lsh(big.NewInt(int64(fraction*(1<<53))), uint(((exponent-53)%61+61)%61))
	n := hash.Mod(hash, big.NewInt(1<<61-1)).Int64()
	if f < 0 {
		return min(-n, -2)
	}
	return n
}

// Below returns a number from 0 up to, but not including, n, which must be positive.
func (r Rand) Below(n *big.Int) *big.Int {
	for {
		drawn := new(big.Int)
		for done := 0; done < n.BitLen(); done += 32 {
			word := big.NewInt(int64(r.word() >> max(32-(n.BitLen()-done), 0)))
			drawn.Or(drawn, word.Lsh(word, uint(done)))
		}
		if drawn.Cmp(n) < 0 {
			return drawn
		}
	}
}

// Index is [Rand.Below] for a length.
func (r Rand) Index(n int) int { return int(r.Below(big.NewInt(int64(n))).Int64()) }

// Shuffle reorders items in place.
func (r Rand) Shuffle(items []any) {
	for i := len(items) - 1; i > 0; i-- {
		j := r.Index(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}

// Text returns n characters drawn from an alphabet.
func (r Rand) Text(alphabet string, n int) string {
	letters, text := []rune(alphabet), make([]rune, n)
	for i := range text {
		text[i] = letters[r.Index(len(letters))]
	}
	return string(text)
}

// twister is the Mersenne Twister MT19937.
type twister struct {
	state [size]uint32
	at    int
}

const size = 624

func newTwister(seed *big.Int) *twister {
	data := seed.FillBytes(make([]byte, max((seed.BitLen()+31)/32, 1)*4))
	key := make([]uint32, len(data)/4)
	for i, b := range data {
		word := &key[len(key)-1-i/4]
		*word = *word<<8 | uint32(b)
	}
	t := &twister{}
	s := &t.state
	s[0] = 19650218
	for i := 1; i < size; i++ {
		s[i] = 1812433253*(s[i-1]^s[i-1]>>30) + uint32(i)
	}
	i := 1
	mix := func(factor, add uint32) {
		s[i] = (s[i] ^ (s[i-1]^s[i-1]>>30)*factor) + add
		if i++; i == size {
			s[0], i = s[size-1], 1
		}
	}
	for k := range max(size, len(key)) {
		mix(1664525, key[k%len(key)]+uint32(k%len(key)))
	}
	for range size - 1 {
		mix(1566083941, -uint32(i))
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	i, s := t.at, &t.state
	t.at = (i + 1) % size
	y := s[i]&(1<<31) | s[t.at]&(1<<31-1)
	s[i] = s[(i+397)%size] ^ y>>1 ^ y&1*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Package netaddr holds the address filters of the collection ansible.utils: ipaddr and its siblings.
//
// The addresses are those of net/netip. What is written here is the filters' queries and their spelling of answers.
package netaddr

import (
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// network is an address with the length of its prefix, and how the user wrote it.
type network struct {
	netip.Prefix
	text string
	// bare is true if it was written without a prefix, and numeric if as a whole number.
	bare, numeric bool
}

func number(a netip.Addr) *big.Int { return new(big.Int).SetBytes(a.AsSlice()) }

// address returns the address of some width in bits that a number stands for. It is not valid if there is none.
func address(n *big.Int, width int) netip.Addr {
	if n.Sign() < 0 || n.BitLen() > width {
		return netip.Addr{}
	}
	a, _ := netip.AddrFromSlice(n.FillBytes(make([]byte, width/8)))
	return a
}

// spell writes a value as text. An IPv6 address from ::1:0 to ::ffff:ffff ends in dotted form, as inet_ntop has it.
func spell(v any) string {
	switch v := v.(type) {
	case netip.Prefix:
		return spell(v.Addr()) + "/" + strconv.Itoa(v.Bits())
	case netip.Addr:
		if bits := number(v).BitLen(); v.Is6() && bits > 16 && bits <= 32 {
			return "::" + address(number(v), 32).String()
		}
	}
	return fmt.Sprint(v)
}

func shift(a netip.Addr, by *big.Int) netip.Addr {
	return address(new(big.Int).Add(number(a), by), a.BitLen())
}
func powerOfTwo(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func parse(v any) (n network, ok bool) {
	if _, isText := v.(string); !isText && (jinja.TypeName(v) != "int" || v == int64(0)) {
		return n, false
	}
	host, mask, slashed := strings.Cut(value.Str(v), "/")
	a, err := netip.ParseAddr(host)
	whole, isNumber := new(big.Int).SetString(host, 10)
	if isNumber {
		if a = address(whole, 32); !a.IsValid() || slashed && prefixLength(a, mask) > 32 {
			a = address(whole, 128)
		}
	} else if err != nil || a.Zone() != "" {
		return n, false
	}
	n = network{netip.PrefixFrom(a, a.BitLen()), value.Str(v), !slashed, isNumber}
	if slashed {
		n.Prefix = netip.PrefixFrom(a, prefixLength(a, mask))
	}
	if isNumber {
		n.text = spell(n.Prefix)
	}
	return n, n.IsValid()
}

// prefixLength reads a length, a netmask or a host mask. It gives -1 for anything else.
func prefixLength(a netip.Addr, mask string) int {
	if bits, err := strconv.Atoi(mask); err == nil {
		return bits
	}
	m, _ := netip.ParseAddr(mask)
	for _, spelling := range []func(network) netip.Addr{network.netmask, network.hostmask} {
		for bits := range a.BitLen() + 1 {
			if spelling(network{Prefix: netip.PrefixFrom(a, bits)}) == m {
				return bits
			}
		}
	}
	return -1
}

func mustParse(v any) network {
	n, ok := parse(v)
	if !ok || n.numeric {
		jinja.Failf("You must pass a valid IP address; %s is invalid as an address and as a network", value.Str(v))
	}
	return n
}

func (n network) width() int        { return n.Addr().BitLen() }
func (n network) hostBits() int     { return n.width() - n.Bits() }
func (n network) size() *big.Int    { return powerOfTwo(n.hostBits()) }
func (n network) first() netip.Addr { return n.Masked().Addr() }
func (n network) last() netip.Addr  { return shift(n.first(), number(n.hostmask())) }

func (n network) hostmask() netip.Addr {
	return address(new(big.Int).Sub(n.size(), big.NewInt(1)), n.width())
}

func (n network) netmask() netip.Addr {
	return address(new(big.Int).Sub(powerOfTwo(n.width()), n.size()), n.width())
}

// usable returns the first and last address that a host can have.
func (n network) usable() (low, high netip.Addr) {
	if n.hostBits() < 2 {
		return n.first(), n.last()
	}
	return n.first().Next(), n.last().Prev()
}

func (n network) canUse(a netip.Addr) bool {
	low, high := n.usable()
	return n.Contains(a) && !a.Less(low) && !high.Less(a)
}

func (n network) holds(other network) bool {
	return n.Bits() <= other.Bits() && n.Contains(other.Addr())
}

// nth returns an address by its index, which counts from the end if it is negative.
func (n network) nth(i *big.Int) (netip.Addr, bool) {
	a := shift(n.first(), i)
	if i.Sign() < 0 {
		a = shift(n.first(), new(big.Int).Add(i, n.size()))
	}
	return a, n.Contains(a)
}

func (n network) within(prefixes string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(p string) bool { return netip.MustParsePrefix(p).Contains(n.Addr()) })
}

// isGlobal follows IANA's registries of special-purpose addresses.
func (n network) isGlobal() bool {
	return n.within("192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/27") ||
		!n.within(`0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
			192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
			::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10`)
}

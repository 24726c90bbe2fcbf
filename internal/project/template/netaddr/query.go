package netaddr

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// when gives the text of v if a condition holds, else nil.
func when(condition bool, v any) any {
	if !condition {
		return nil
	}
	return spell(v)
}

// orFalse is when with false in place of nil.
func orFalse(condition bool, v any) any { return cmp.Or[any](when(condition, v), false) }

// ask answers one of ipaddr's queries.
func (n network) ask(query string) any {
	if i, ok := new(big.Int).SetString(query, 10); ok {
		return n.indexed(i)
	}
	for _, answer := range []func(string) (any, bool){n.part, n.class, n.usablePart, n.converted} {
		if v, ok := answer(query); ok {
			return v
		}
	}
	outer, ok := parse(query)
	if !ok {
		jinja.Failf("unknown filter type: %s", query)
	}
	return when(outer.holds(n), n.text)
}

func (n network) plain() string {
	if n.bare {
		return spell(n.Addr())
	}
	return spell(n.Prefix)
}

func (n network) indexed(i *big.Int) any {
	if n.hostBits() == 0 {
		return n.plain()
	}
	a, ok := n.nth(i)
	return orFalse(ok, netip.PrefixFrom(a, n.Bits()))
}

func (n network) part(query string) (v any, ok bool) {
	a, isHost := n.Addr(), n.Addr() != n.first()
	switch query {
	case "":
		v = n.plain()
	case "address", "ip":
		v = when(isHost || n.hostBits() < 2 || a.Is6(), a)
	case "address/prefix", "host/prefix", "gateway", "gw", "hostnet", "router":
		v = orFalse(n.canUse(a), n.Prefix)
	case "host":
		v = when(isHost || n.hostBits() < 2, n.Prefix)
	case "ip/prefix":
		v = when(isHost || n.hostBits() == 1, n.Prefix)
	case "ip_netmask":
		v = when(isHost || n.hostBits() == 1, spell(a)+" "+spell(n.netmask()))
	case "cidr":
		v = spell(n.Prefix)
	case "broadcast":
		v = when(n.hostBits() > 1, n.last())
	case "hostmask", "wildcard":
		v = spell(n.hostmask())
	case "netmask":
		v = spell(n.netmask())
	case "net":
		v = when(!isHost && n.hostBits() > 0, n.Prefix)
	case "network", "network_id":
		v = spell(n.first())
	case "network/prefix", "subnet":
		v = spell(n.Masked())
	case "network_netmask":
		v = spell(n.first()) + " " + spell(n.netmask())
	case "network_wildcard":
		v = spell(n.first()) + " " + spell(n.hostmask())
	case "prefix":
		v = int64(n.Bits())
	case "size":
		v = value.Int(n.size())
	default:
		return nil, false
	}
	return v, true
}

func (n network) class(query string) (v any, ok bool) {
	switch a := n.Addr(); query {
	case "bool":
		v = true
	case "version":
		if v = int64(6); a.Is4() {
			v = int64(4)
		}
	case "type":
		if v = "address"; a == n.first() && n.hostBits() > 0 {
			v = "network"
		}
	case "link-local":
		v = when(a.IsLinkLocalUnicast(), n.text)
	case "loopback", "lo":
		v = when(a.IsLoopback(), n.text)
	case "multicast":
		v = when(a.IsMulticast(), n.text)
	case "unicast":
		v = when(!a.IsMulticast(), n.text)
	case "private":
		v = when(!n.isGlobal(), n.text)
	case "public":
		v = when(n.isGlobal() && !a.IsMulticast(), n.text)
	default:
		return nil, false
	}
	return v, true
}

func (n network) usablePart(query string) (v any, ok bool) {
	low, high := n.usable()
	switch a := n.Addr(); query {
	case "size_usable":
		if n.hostBits() < 2 {
			return int64(2 * n.hostBits()), true
		}
		return value.Int(new(big.Int).Sub(n.size(), big.NewInt(2))), true
	case "first_usable":
		v = when(n.hostBits() > 0, low)
	case "last_usable":
		v = when(n.hostBits() > 0, high)
	case "range_usable":
		v = when(n.hostBits() > 0, spell(low)+"-"+spell(high))
	case "next_usable":
		v = when(n.canUse(a.Next()), a.Next())
	case "previous_usable":
		v = when(n.canUse(a.Prev()), a.Prev())
	case "peer":
		if n.hostBits() == 0 || n.hostBits() > 2 || !n.canUse(a) {
			jinja.Failf("Not a usable address of a point-to-point network")
		}
		v = map[netip.Addr]string{low: spell(high), high: spell(low)}[a]
	default:
		return nil, false
	}
	if n.bare {
		jinja.Failf("Not a network address")
	}
	return v, true
}

func (n network) converted(query string) (v any, ok bool) {
	switch a := n.Addr(); query {
	case "int":
		if v = value.Int(number(a)); !n.bare {
			v = fmt.Sprintf("%d/%d", number(a), n.Bits())
		}
	case "ipv4", "v4":
		if v = n.text; a.Is6() {
			low := address(number(a.Unmap()), 32)
			v = orFalse(low.IsValid(), netip.PrefixFrom(low, n.Bits()-96))
		}
	case "ipv6", "v6":
		if v = n.text; a.Is4() {
			v = spell(netip.PrefixFrom(netip.AddrFrom16(a.As16()), n.Bits()+96))
		}
	case "6to4":
		if b := a.AsSlice(); a.Is4() {
			v = orFalse(!a.IsMulticast() && (a != n.first() || n.hostBits() == 0), fmt.Sprintf("2002:%x:%x::1/48", b[:2], b[2:]))
		} else {
			v = orFalse(n.within("2002::/16"), n.text)
		}
	case "wrap":
		if v = n.text; a.Is6() {
			v = strings.Replace(n.plain(), spell(a), "["+spell(a)+"]", 1)
		}
	case "revdns":
		labels, zone := strings.Split(a.String(), "."), ".in-addr.arpa."
		if a.Is6() {
			labels, zone = strings.Split(hex.EncodeToString(a.AsSlice()), ""), ".ip6.arpa."
		}
		slices.Reverse(labels)
		v = strings.Join(labels, ".") + zone
	default:
		return nil, false
	}
	return v, true
}

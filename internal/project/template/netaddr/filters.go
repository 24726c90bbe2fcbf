package netaddr

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

// Add defines the filters.
func Add(l jinja.Library) {
	l.Add("ipaddr(value, query='', version=False, alias='ipaddr')", 0, func(c jinja.Call) any { return ipaddr(c.Args[0], c.Text(c.Args[1]), c.Int(2)) })
	l.Add("ipv4(value, query='')", 0, func(c jinja.Call) any { return ipaddr(c.Args[0], c.Text(c.Args[1]), 4) })
	l.Add("ipv6(value, query='')", 0, func(c jinja.Call) any { return ipaddr(c.Args[0], c.Text(c.Args[1]), 6) })
	l.Add("ipwrap(value, query='')", 0, func(c jinja.Call) any {
		if kind := jinja.TypeName(c.Args[0]); kind != "str" && kind != "bool" && !plugin.IsList(c.Args[0]) {
			jinja.Failf("Unrecognized type <%s> for an address", kind)
		} else if n, ok := parse(c.Args[0]); ok && n.Addr().Is4() && value.Truth(n.ask(c.Text(c.Args[1]))) {
			return n.plain()
		}
		return wrap(c.Args[0], c.Text(c.Args[1]))
	})
	l.Add("ipsubnet(value, query='', index=None)", 0, subnet)
	l.Add("cidr_merge(value, action='merge')", 0, merge)
	l.Add("hwaddr|macaddr(value, query='', alias='hwaddr')", 0, func(c jinja.Call) any { return hardware(c.Show(0), c.Show(1)) })
	l.Add("slaac(value, query='')", 0, slaac)
	l.Add("ip4_hex(arg, delimiter='')", 0, func(c jinja.Call) any {
		n := mustParse(c.Args[0])
		if !n.bare || n.Addr().Is6() {
			jinja.Failf("You must pass an IPv4 address without a prefix; %s is not one", n.text)
		}
		return strings.ReplaceAll(fmt.Sprintf("% x", n.Addr().AsSlice()), " ", c.String(1))
	})
	addArithmetic(l)
	addMembership(l)
}

func integer(v any) *big.Int {
	n, ok := jinja.ToInt(v, 10)
	if !ok || jinja.IsNumber(v) && !value.Equal(n, v) {
		jinja.Failf("You must pass an integer; %s is not one", value.Repr(v))
	}
	return jinja.BigInt(n)
}

func addArithmetic(l jinja.Library) {
	l.Add("ipmath(value, amount)", 0, func(c jinja.Call) any {
		a := shift(mustParse(c.Args[0]).Addr(), integer(c.Args[1]))
		if !a.IsValid() {
			jinja.Failf("result outside valid IP address boundary!")
		}
		return spell(a)
	})
	l.Add("nthhost(value, query='')", 0, func(c jinja.Call) any {
		n, ok := parse(c.Args[0])
		if _, isFlag := c.Args[1].(bool); !ok || c.Args[1] == "" || isFlag {
			return false
		}
		a, ok := n.nth(integer(c.Args[1]))
		if !ok && integer(c.Args[1]).Sign() < 0 {
			jinja.Failf("index out of range for address range size")
		}
		return orFalse(ok, a)
	})
	for name, sign := range map[string]int64{"next": 1, "previous": -1} {
		l.Add(name+"_nth_usable(value, offset)", 0, func(c jinja.Call) any {
			n, ok := parse(c.Args[0])
			if !ok {
				return false
			}
			a := shift(n.Addr(), big.NewInt(sign*int64(c.Int(1))))
			return when(n.hostBits() > 0 && n.canUse(a), a)
		})
	}
}

func addMembership(l jinja.Library) {
	// What is no address is in no network, and holds none.
	within := func(outer, inner any, holds func(outer, inner network) bool) bool {
		o, outerOK := parse(outer)
		i, innerOK := parse(inner)
		return outerOK && innerOK && holds(o, i)
	}
	l.Add("network_in_network(value, test)", 0, func(c jinja.Call) any { return within(c.Args[0], c.Args[1], network.holds) })
	l.Add("network_in_usable(value, test)", 0, func(c jinja.Call) any {
		return within(c.Args[0], c.Args[1], func(outer, inner network) bool { return outer.canUse(inner.first()) && outer.canUse(inner.last()) })
	})
	l.Add("reduce_on_network(value, network)", 0, func(c jinja.Call) any {
		return value.ListOf(slices.DeleteFunc(jinja.Map(c.List(0), c.Str), func(v string) bool { return !within(c.Args[1], v, network.holds) }))
	})
}

func ipaddr(v any, query string, version int) any {
	if v == nil || plugin.IsDict(v) {
		jinja.Failf("Unrecognized type <%s> for an address", jinja.TypeName(v))
	}
	if plugin.IsList(v) {
		var answers []any
		for _, item := range value.Items(v) {
			if item == nil || plugin.IsDict(item) {
				continue
			}
			if answer := ipaddr(item, query, version); value.Truth(answer) {
				answers = append(answers, answer)
			}
		}
		return jinja.NewList(answers)
	}
	n, ok := parse(v)
	if ok && version == 6 && n.numeric && n.bare {
		n.Prefix = netip.PrefixFrom(address(number(n.Addr()), 128), 128)
		n.text = spell(n.Prefix)
	}
	if !ok || version != 0 && n.ask("version") != int64(version) {
		return false
	}
	return n.ask(query)
}

func wrap(v any, query string) any {
	if plugin.IsList(v) {
		return jinja.NewList(jinja.Map(value.Items(v), func(item any) any { return wrap(item, query) }))
	}
	if n, ok := parse(v); ok && value.Truth(n.ask(query)) {
		return n.ask("wrap")
	}
	return v
}

func subnet(c jinja.Call) any {
	n, ok := parse(c.Args[0])
	if !ok || c.Text(c.Args[1]) == "" {
		return orFalse(ok, n.Masked())
	}
	size, isSize := jinja.ToInt(c.Args[1], 10)
	if !isSize {
		outer := mustParse(c.Args[1])
		if !outer.holds(n) {
			jinja.Failf("%s is not in the subnet %s", n.Masked(), outer.Masked())
		}
		place := new(big.Int).Sub(number(n.first()), number(outer.first()))
		return value.Str(c.Binary("+", value.Int(place.Rsh(place, uint(n.hostBits()))), int64(1)))
	}
	bits, index := jinja.AsInt(size), new(big.Int)
	if c.Args[2] != nil {
		index = integer(c.Args[2])
	}
	switch {
	case bits < 0 || bits > n.width():
		return false
	case n.hostBits() == 0:
		// For an address, the index runs through the ever smaller networks around it.
		length := bits + int(index.Int64())
		if index.Sign() < 0 {
			length += n.Bits() - bits
		}
		if length < bits {
			return false
		} else if length >= n.Bits() {
			jinja.Failf("There is no such network around %s", n.Addr())
		}
		return spell(netip.PrefixFrom(n.Addr(), length).Masked())
	case c.Args[2] != nil:
		a, ok := n.nth(new(big.Int).Lsh(index, uint(n.width()-bits)))
		return orFalse(ok, netip.PrefixFrom(a, bits))
	case bits < n.Bits():
		jinja.Failf("Requested subnet size of %d is invalid", bits)
	}
	return powerOfTwo(bits - n.Bits()).String()
}

func merge(c jinja.Call) any {
	prefixes := jinja.Map(c.List(0), func(v any) netip.Prefix { return mustParse(v).Prefix })
	slices.SortFunc(prefixes, func(a, b netip.Prefix) int { return a.Masked().Compare(b.Masked()) })
	wider := func(p netip.Prefix) netip.Prefix { return netip.PrefixFrom(p.Addr(), p.Bits()-1).Masked() }
	var merged []netip.Prefix
	for _, p := range prefixes {
		for len(merged) > 0 {
			last := merged[len(merged)-1]
			if last.Contains(p.Addr()) && last.Bits() <= p.Bits() {
				p = last.Masked()
			} else if last.Bits() == p.Bits() && p.Bits() > 0 && wider(last) == wider(p) {
				p = wider(p)
			} else {
				break
			}
			merged = merged[:len(merged)-1]
		}
		merged = append(merged, p)
	}
	if c.Args[1] == "merge" {
		return value.ListOf(jinja.Map(merged, func(p netip.Prefix) string { return spell(p) }))
	} else if c.Args[1] != "span" {
		jinja.Failf("cidr_merge: invalid action '%s'", c.Show(1))
	} else if len(merged) == 0 {
		return nil
	}
	span := merged[0].Masked()
	for !span.Contains(merged[len(merged)-1].Addr()) {
		if span = wider(span); !span.IsValid() {
			jinja.Failf("IP sequence cannot contain both IPv4 and IPv6!")
		}
	}
	return spell(span)
}

// parseHardware reads a MAC address in any of its usual spellings, or gives nil.
func parseHardware(text string) []byte {
	if n, err := strconv.ParseUint(text, 10, 48); err == nil && len(text) < 11 {
		return binary.BigEndian.AppendUint64(nil, n)[2:]
	}
	groups, digits := strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == '-' || r == '.' }), ""
	for _, group := range groups {
		if len(groups) > 2 {
			group = fmt.Sprintf("%0*s", 12/len(groups), group)
		}
		digits += group
	}
	if mac, err := hex.DecodeString(digits); err == nil && len(mac) == 6 && len(groups) != 4 {
		return mac
	}
	return nil
}

func hardware(text, query string) any {
	mac := parseHardware(text)
	if mac == nil {
		if query != "" && query != "bool" {
			jinja.Failf("not a hardware address: %s", text)
		}
		return nil
	}
	switch query {
	case "":
		return text
	case "bool":
		return true
	case "int":
		return new(big.Int).SetBytes(mac).Int64()
	case "bare":
		return fmt.Sprintf("%X", mac)
	case "cisco":
		return fmt.Sprintf("%x.%x.%x", mac[:2], mac[2:4], mac[4:])
	case "eui48", "win":
		return strings.ReplaceAll(fmt.Sprintf("% X", mac), " ", "-")
	case "linux":
		return strings.ReplaceAll(fmt.Sprintf("% x", mac), " ", ":")
	case "pgsql", "postgresql", "psql":
		return fmt.Sprintf("%x:%x", mac[:3], mac[3:])
	case "unix":
		return strings.Join(jinja.Map(mac, func(b byte) string { return fmt.Sprintf("%x", b) }), ":")
	}
	jinja.Failf("unknown filter type: %s", query)
	return nil
}

func slaac(c jinja.Call) any {
	n, ok := parse(c.Args[0])
	mac := parseHardware(c.Show(1))
	if !ok || n.Addr().Is4() || mac == nil {
		return false
	}
	return shift(n.first(), new(big.Int).SetBytes([]byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})).String()
}

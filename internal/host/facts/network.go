package facts

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/muster/muster/internal/lang/value"
)

// routing is what the kernel's routing tables say.
type routing struct {
	addresses []address
	defaults  [2]route // for IPv4 and IPv6
	local     []netip.Prefix
}

type address struct {
	link      int64
	prefix    netip.Prefix
	broadcast netip.Addr
	label     string
	scope     string
	secondary bool
}

type route struct {
	link            int64
	source, gateway netip.Addr
}

func network(h *host, s *sheet) {
	table, err := readRouting()
	if err != nil {
		s.warnf("The network facts have no addresses: %v", err)
	}
	h.describeNetwork(table, s)
}

func (h *host) describeNetwork(table routing, s *sheet) {
	interfaces, names := &value.Dict{}, map[int64]string{}
	var tools sync.WaitGroup
	ethtool := h.has("ethtool")
	for _, name := range h.list("/sys/class/net") {
		if index := integer(h.text("/sys/class/net/" + name + "/ifindex")); index > 0 {
			d := h.link(name)
			names[index] = name
			interfaces.Set(name, d)
			if ethtool {
				tools.Go(func() { h.offloads(name, d) })
			}
		}
	}
	tools.Wait()

	var defaults [2]*value.Dict
	for i, r := range table.defaults {
		defaults[i] = nonEmpty("gateway", addressText(r.gateway), "interface", names[r.link], "address", addressText(r.source))
	}
	all := [2][]string{{}, {}}
	for _, a := range table.addresses {
		device, ip, version := interfaces.Dict(names[a.link]), a.prefix.Addr(), family(a.prefix)
		if device == nil {
			continue
		}
		entry := a.attach(interfaces, device)
		if !ip.IsLoopback() {
			all[version] = append(all[version], ip.String())
		}
		if chosen := defaults[version]; ip == table.defaults[version].source {
			chosen.Update(entry)
			chosen.Update(value.DictOf("macaddress", h.text("/sys/class/net/"+names[a.link]+"/address"), "mtu", device.At("mtu"), "type", device.At("type")))
			if ip.Is4() {
				chosen.Set("alias", a.label)
			}
		}
	}
	var listed []string
	for name, d := range interfaces.All() {
		listed = append(listed, strings.ReplaceAll(name, ":", "_"))
		s.Set(listed[len(listed)-1], d)
	}
	s.add("interfaces", listed, "default_ipv4", defaults[0], "default_ipv6", defaults[1], "all_ipv4_addresses", all[0],
		"all_ipv6_addresses", all[1], "locally_reachable_ips", reachable(table.local))
}

// attach lists a under its device, or under its label where it has one of its own, and returns the entry.
func (a address) attach(interfaces, device *value.Dict) *value.Dict {
	ip, bits := a.prefix.Addr(), strconv.Itoa(a.prefix.Bits())
	if ip.Is6() {
		entry := value.DictOf("address", ip.String(), "prefix", bits, "scope", a.scope)
		appendTo(device, "ipv6", entry)
		return entry
	}
	mask, _ := netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, ^uint32(0)<<(32-a.prefix.Bits())))
	entry := value.DictOf("address", ip.String(), "broadcast", addressText(a.broadcast), "netmask", mask.String(),
		"network", a.prefix.Masked().Addr().String(), "prefix", bits)
	if !interfaces.Has(a.label) {
		interfaces.Set(a.label, &value.Dict{})
	}
	owner := interfaces.Dict(a.label)
	if a.secondary || owner.Has("ipv4") {
		appendTo(owner, "ipv4_secondaries", entry)
	} else {
		owner.Set("ipv4", entry)
	}
	if a.secondary && owner != device {
		appendTo(device, "ipv4_secondaries", entry)
	}
	return entry
}

func reachable(local []netip.Prefix) *value.Dict {
	var texts [2][]string
	for _, p := range local {
		text := p.String()
		if p.IsSingleIP() {
			text = p.Addr().String()
		}
		texts[family(p)] = append(texts[family(p)], text)
	}
	return value.DictOf("ipv4", append([]string{}, texts[0]...), "ipv6", append([]string{}, texts[1]...))
}

// family is 0 for IPv4 and 1 for IPv6.
func family(p netip.Prefix) int { return p.Addr().BitLen() / 128 }

func addressText(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}

func appendTo(d *value.Dict, key string, item any) { d.Set(key, append(value.Items(d.At(key)), item)) }

func (h *host) link(name string) *value.Dict {
	dir := "/sys/class/net/" + name + "/"
	kinds := map[string]string{"1": "ether", "32": "infiniband", "512": "ppp", "772": "loopback", "65534": "tunnel"}
	d := nonEmpty("device", name, "module", h.linked(dir+"device/driver/module"), "pciid", h.linked(dir+"device"),
		"type", cmp.Or(kinds[h.text(dir+"type")], "unknown"), "perm_macaddress", h.text(dir+"bonding_slave/perm_hwaddr"))
	if mac := h.text(dir + "address"); mac != "" && mac != "00:00:00:00:00:00" {
		d.Set("macaddress", mac)
	}
	flags, _ := strconv.ParseInt(h.text(dir+"flags"), 0, 64)
	const promiscuous = 0x100
	d.Update(value.DictOf("mtu", integer(h.text(dir+"mtu")), "active", h.text(dir+"operstate") != "down", "promisc", flags&promiscuous != 0))
	if speed, ok := h.read(dir + "speed"); ok {
		d.Set("speed", integer(speed))
	}
	if h.exists(dir + "bridge") {
		d.Update(value.DictOf("type", "bridge", "interfaces", h.list(dir+"brif"), "id", h.text(dir+"bridge/bridge_id"), "stp", h.text(dir+"bridge/stp_state") == "1"))
	}
	if dir += "bonding/"; h.exists(dir) {
		d.Update(value.DictOf("type", "bonding", "slaves", strings.Fields(h.text(dir+"slaves")), "mode", firstWord(h.text(dir+"mode")),
			"miimon", firstWord(h.text(dir+"miimon")), "lacp_rate", firstWord(h.text(dir+"lacp_rate"))))
		if primary := h.text(dir + "primary"); primary != "" {
			d.Update(value.DictOf("primary", primary, "all_slaves_active", h.text(dir+"all_slaves_active") == "1"))
		}
	}
	return d
}

// offloads adds what ethtool says, whose names for a device's features are its own and not the kernel's.
func (h *host) offloads(name string, d *value.Dict) {
	if out, ok := h.ask("ethtool", "-k", name); ok {
		features := &value.Dict{}
		for line := range strings.Lines(out) {
			if feature, state, ok := strings.Cut(strings.TrimSpace(line), ": "); ok {
				features.Set(strings.ReplaceAll(feature, "-", "_"), state)
			}
		}
		d.Set("features", features)
	}
	if out, ok := h.ask("ethtool", "-T", name); ok {
		named := func(prefix string) []string {
			found := []string{}
			for _, rest := range strings.Split(out, prefix)[1:] {
				found = append(found, strings.ToLower(strings.TrimSuffix(firstWord(rest), ")")))
			}
			return found
		}
		d.Update(value.DictOf("timestamping", named("SOF_TIMESTAMPING_"), "hw_timestamp_filters", named("HWTSTAMP_FILTER_")))
		if clock, err := strconv.Atoi(pairs(out, ":")["PTP Hardware Clock"]); err == nil {
			d.Set("phc_index", clock)
		}
	}
}

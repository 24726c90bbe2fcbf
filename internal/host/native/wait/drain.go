package wait

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
)

// connections counts the active connections to the port, from the kernel's tables.
func (w waitFor) connections(ctx context.Context, host inspect.Reader) (int, error) {
	states := []string{1: "ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT", "CLOSE", "CLOSE_WAIT", "LAST_ACK", "LISTEN", "CLOSING"}
	for _, state := range w.ActiveStates {
		if !slices.Contains(states[1:], state) {
			return 0, fail.Errorf("unknown active_connection_state (%s) defined", state)
		}
	}
	own, err := addresses(ctx, w.Host)
	if err != nil {
		return 0, err
	}
	excluded, err := addresses(ctx, w.ExcludeHosts...)
	if err != nil {
		return 0, err
	}
	table, err := host.ReadFile("/proc/net/tcp")
	table6, _ := host.ReadFile("/proc/net/tcp6") // absent without IPv6
	count := 0
	for line := range strings.Lines(table + table6) {
		f := strings.Fields(line)
		if len(f) < 4 {
			continue
		}
		local, remote := endpoint(f[1]), endpoint(f[2])
		state, _ := strconv.ParseUint(f[3], 16, 8) // the heading reads as no state
		ours := slices.Contains(own, local.Addr()) || slices.ContainsFunc(own, netip.Addr.IsUnspecified)
		if ours && int(local.Port()) == *w.Port && int(state) < len(states) && slices.Contains(w.ActiveStates, states[state]) &&
			!slices.Contains(excluded, remote.Addr()) {
			count++
		}
	}
	return count, err
}

func addresses(ctx context.Context, names ...string) (all []netip.Addr, err error) {
	for _, name := range names {
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		if err != nil {
			return nil, err
		}
		for _, address := range found {
			all = append(all, address.Unmap())
		}
	}
	return all, nil
}

// endpoint reads "0100007F:0050": the address as 32-bit words in the machine's byte order, then the port.
func endpoint(text string) netip.AddrPort {
	words, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(words)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(number))
}

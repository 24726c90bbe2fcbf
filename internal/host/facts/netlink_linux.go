package facts

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func readRouting() (table routing, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return table, fmt.Errorf("netlink: %w", err)
	}
	defer unix.Close(fd)
	// With this the kernel dumps only the table that is asked for, and not a router's million routes.
	// A kernel that lacks it sends them all, which is only slower.
	_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_GET_STRICT_CHK, 1)
	n := netlink{fd, make([]byte, 32<<10)}

	err = n.ask(unix.RTM_GETADDR, unix.NLM_F_DUMP, make([]byte, unix.SizeofIfAddrmsg), func(head []byte, attrs attributes) {
		if a := addressOf(head, attrs); a.prefix.IsValid() {
			table.addresses = append(table.addresses, a)
		}
	})
	for i, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		// A host without this family, or without a route out, has none of these facts.
		request := make([]byte, unix.SizeofRtMsg)
		request[0], request[4] = family, unix.RT_TABLE_LOCAL
		_ = n.ask(unix.RTM_GETROUTE, unix.NLM_F_DUMP, request, func(head []byte, attrs attributes) {
			p := netip.PrefixFrom(attrs.address(unix.RTA_DST), int(head[1]))
			if head[0] == family && head[4] == unix.RT_TABLE_LOCAL && head[7] == unix.RTN_LOCAL && p.IsValid() && !slices.Contains(table.local, p) {
				table.local = append(table.local, p)
			}
		})
		_ = n.ask(unix.RTM_GETROUTE, 0, routeRequest(family), func(_ []byte, attrs attributes) {
			table.defaults[i] = route{attrs.number(unix.RTA_OIF), attrs.address(unix.RTA_PREFSRC), attrs.address(unix.RTA_GATEWAY)}
		})
	}
	return table, err
}

// routeRequest asks which way a packet to the Internet would go. None is sent. The addresses are those by which
// Ansible defines the default route.
func routeRequest(family byte) []byte {
	to := netip.MustParseAddr(map[byte]string{unix.AF_INET: "8.8.8.8", unix.AF_INET6: "2404:6800:400a:800::1012"}[family])
	request := make([]byte, unix.SizeofRtMsg)
	request[0], request[1] = family, byte(to.BitLen())
	request = binary.NativeEndian.AppendUint16(request, uint16(unix.SizeofRtAttr+to.BitLen()/8))
	request = binary.NativeEndian.AppendUint16(request, unix.RTA_DST)
	return append(request, to.AsSlice()...)
}

func addressOf(head []byte, attrs attributes) address {
	ip, peer, bits := attrs.address(unix.IFA_LOCAL), attrs.address(unix.IFA_ADDRESS), int(head[1])
	if ip = cmp.Or(ip, peer); ip != peer && ip.Is4() {
		bits = 32 // the length is the peer's
	}
	scopes := map[byte]string{unix.RT_SCOPE_UNIVERSE: "global", unix.RT_SCOPE_SITE: "site", unix.RT_SCOPE_LINK: "link", unix.RT_SCOPE_HOST: "host"}
	return address{
		link:      int64(binary.NativeEndian.Uint32(head[4:])),
		prefix:    netip.PrefixFrom(ip, bits),
		broadcast: attrs.address(unix.IFA_BROADCAST),
		label:     unix.ByteSliceToString(attrs[unix.IFA_LABEL]),
		scope:     cmp.Or(scopes[head[3]], strconv.Itoa(int(head[3]))),
		secondary: head[2]&unix.IFA_F_SECONDARY != 0,
	}
}

type netlink struct {
	fd     int
	buffer []byte
}

type attributes map[uint16][]byte

func (a attributes) address(kind uint16) netip.Addr {
	ip, _ := netip.AddrFromSlice(a[kind])
	return ip
}

func (a attributes) number(kind uint16) int64 {
	if len(a[kind]) < 4 {
		return 0
	}
	return int64(binary.NativeEndian.Uint32(a[kind]))
}

// ask sends one request, and hands each answer to found.
func (n netlink) ask(kind, flags uint16, body []byte, found func(head []byte, attrs attributes)) error {
	request := make([]byte, unix.SizeofNlMsghdr)
	binary.NativeEndian.PutUint32(request, uint32(len(request)+len(body)))
	binary.NativeEndian.PutUint16(request[4:], kind)
	binary.NativeEndian.PutUint16(request[6:], flags|unix.NLM_F_REQUEST)
	if _, err := unix.Write(n.fd, append(request, body...)); err != nil {
		return fmt.Errorf("netlink: %w", err)
	}
	for {
		size, err := unix.Read(n.fd, n.buffer)
		if err != nil {
			return fmt.Errorf("netlink: %w", err)
		}
		messages, err := syscall.ParseNetlinkMessage(n.buffer[:size])
		if err != nil {
			return err
		}
		for _, m := range messages {
			switch m.Header.Type {
			case unix.NLMSG_DONE:
				return nil
			case unix.NLMSG_ERROR:
				return fmt.Errorf("netlink: %w", unix.Errno(-int32(binary.NativeEndian.Uint32(m.Data))))
			}
			list, err := syscall.ParseNetlinkRouteAttr(&m)
			if err != nil {
				return err
			}
			attrs := attributes{}
			for _, a := range list {
				attrs[a.Attr.Type] = a.Value
			}
			found(m.Data, attrs)
		}
		if flags&unix.NLM_F_DUMP == 0 {
			return nil
		}
	}
}

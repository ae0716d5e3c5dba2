package headless

import (
	"net"
	"net/netip"
	"slices"
)

// localAddrs returns the addresses at which other hosts reach this server, for its NS records.
func localAddrs(bound []string) []netip.Addr {
	var addrs []netip.Addr
	for _, host := range bound {
		if addr, err := netip.ParseAddr(host); err == nil && !addr.IsUnspecified() {
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) > 0 {
		return addrs
	}
	all, err := net.InterfaceAddrs()
	if err != nil {
		log.Warningf("the zone has no NS record, as this host's addresses are unknown: %v", err)
	}
	for _, written := range all {
		if prefix, err := netip.ParsePrefix(written.String()); err == nil {
			addrs = append(addrs, prefix.Addr())
		}
	}
	if slices.ContainsFunc(addrs, netip.Addr.IsGlobalUnicast) {
		return slices.DeleteFunc(addrs, func(a netip.Addr) bool { return !a.IsGlobalUnicast() })
	}
	return addrs
}

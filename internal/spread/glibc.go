package spread

import (
	"net"
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/zone"
)

// resorter does what glibc's getaddrinfo does to the addresses of one cluster: a stable sort by the
// prefix that they share with the client (RFC 3484, rule 9). For IPv4, only the client's own subnet counts.
type resorter struct{ client netip.Prefix }

// newResorter uses the given client, or else this host's address of the family that is asked for.
func newResorter(given netip.Prefix, source netip.Addr, qtype uint16) resorter {
	if given.IsValid() {
		return resorter{given}
	}
	var own []netip.Prefix
	addrs, _ := net.InterfaceAddrs() // without them, the source address stands alone
	for _, addr := range addrs {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
			own = append(own, prefix)
		}
	}
	wanted := func(p netip.Prefix) bool { return p.Addr() == source }
	if (qtype == dns.TypeAAAA) != source.Is6() || source.IsLoopback() {
		wanted = func(p netip.Prefix) bool {
			return p.Addr().IsGlobalUnicast() && p.Addr().Is6() == (qtype == dns.TypeAAAA)
		}
	}
	// glibc learns subnets only on a host with an IPv6 address besides ::1; a link-local one will do.
	knowsSubnets := slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Addr().Is6() && !p.Addr().IsLoopback() })
	if at := slices.IndexFunc(own, wanted); at >= 0 && knowsSubnets {
		return resorter{own[at]}
	}
	return resorter{netip.PrefixFrom(source, source.BitLen())}
}

// first returns the target that a program tries first. SRV targets are not re-sorted.
func (r resorter) first(targets []string) string {
	return slices.MaxFunc(targets, func(a, b string) int { return r.closeness(a) - r.closeness(b) })
}

func (r resorter) closeness(target string) int {
	addr, err := netip.ParseAddr(target)
	if err != nil || addr.Is4() != r.client.Addr().Is4() || (addr.Is4() && !r.client.Contains(addr)) {
		return 0
	}
	return zone.CommonPrefix(addr, r.client.Addr())
}

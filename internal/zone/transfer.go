package zone

import (
	"errors"
	"iter"
	"maps"
	"net/netip"
	"slices"

	"github.com/miekg/dns"
)

// Errors of Transfer.
var (
	ErrNotOurs   = errors.New("not a zone that is served whole")
	ErrNotSynced = errors.New("the cluster has not synced, so a transfer would be incomplete")
)

// Transfer returns a zone's SOA and its other records. A transfer has no client
// that isolation could know, so with isolation it has no headless Service.
func (x *Index) Transfer(zone string) (*dns.SOA, iter.Seq[[]dns.RR], error) {
	at := slices.Index(x.opts.Zones, zone)
	if at < 0 || x.origins[at].shared {
		return nil, nil, ErrNotOurs
	}
	if !x.live() {
		return nil, nil, ErrNotSynced
	}
	return x.soa(&x.origins[at]), func(yield func([]dns.RR) bool) {
		servers, glue := x.delegation(zone, zone)
		if IsReverse(zone) {
			_ = yield(servers) && yield(x.reverseRecords(zone))
			return
		}
		// Glue under a Service's name comes with that Service.
		glue = slices.DeleteFunc(glue, func(rr dns.RR) bool { return rr.Header().Name != join("ns.dns", zone) })
		if !yield(slices.Concat(servers, glue, []dns.RR{versionRecord(join("dns-version", zone))})) {
			return
		}
		for _, s := range x.copies() {
			if !yield(s.records(zone)) {
				return
			}
			s.forget()
		}
	}, nil
}

// copies returns the public Services with nothing built, so that a transfer neither
// holds their locks nor leaves records behind that no query has asked for.
func (x *Index) copies() []*service {
	var all []*service
	for _, s := range x.services.Values() {
		s.mu.RLock()
		if x.Exposes(s.spec.Namespace) && s.visible(&Query{Anonymous: true}) && !s.ignored() {
			all = append(all, &service{index: x, spec: s.spec, slices: s.slices, policy: s.policy, summary: summary{ports: s.summary.ports}})
		}
		s.mu.RUnlock()
	}
	slices.SortFunc(all, func(a, b *service) int { return a.spec.Compare(b.spec.Key) })
	return all
}

func (s *service) records(zone string) []dns.RR {
	var rrs []dns.RR
	add := func(n *node, label string, sel selector) {
		sel.zone = zone
		rrs = append(rrs, s.buildSet(n, label, sel).rrs...)
	}
	if s.spec.ExternalName != "" {
		rrs = append(rrs, &dns.CNAME{Hdr: header(s.hostName("", zone), dns.TypeCNAME, s.policy.TTL), Target: s.spec.ExternalName})
	}
	for _, qtype := range []uint16{dns.TypeA, dns.TypeAAAA, dns.TypeSRV} {
		add(&s.root, "", selector{qtype: qtype})
	}
	for _, p := range s.summary.ports {
		if p.Name != "" {
			add(&s.root, "", selector{qtype: dns.TypeSRV, port: p.Name, protocol: p.Protocol})
		}
	}
	for _, label := range slices.Sorted(maps.Keys(s.hosts)) {
		add(s.hosts[label], label, selector{qtype: dns.TypeA})
		add(s.hosts[label], label, selector{qtype: dns.TypeAAAA})
	}
	return dns.Dedup(slices.DeleteFunc(rrs, func(rr dns.RR) bool { return len(rr.Header().Name) > maxName }), nil)
}

func (x *Index) reverseRecords(zone string) []dns.RR {
	var addrs []netip.Addr
	for _, s := range x.copies() {
		addrs = append(addrs, s.spec.ClusterIPs...)
		for m := range s.endpoints() {
			addrs = append(addrs, m.Addr)
		}
	}
	slices.SortFunc(addrs, netip.Addr.Compare)

	var rrs []dns.RR
	for _, addr := range slices.Compact(addrs) {
		owner, _ := dns.ReverseAddr(addr.String()) // fails only on a bad address
		if _, inside := below(owner, zone); !inside {
			continue
		}
		if pointers, _, _ := x.pointers(addr, &Query{Anonymous: true}); len(pointers) > 0 {
			rrs = append(rrs, pointerRecords(owner, pointers)...)
		}
	}
	return rrs
}

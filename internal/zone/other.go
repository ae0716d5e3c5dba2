package zone

import (
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/cluster"
)

const (
	schemaVersion    = "1.1.0"
	schemaVersionTTL = 28800
)

// resolveOther answers the names of a zone that belong to no Service.
func (x *Index) resolveOther(q *Query, o *origin, rest string, name *Name, r *Result) {
	r.Outcome = NoData
	switch {
	case rest == "":
		x.resolveApex(q, o, r)
	case rest == "dns-version":
		if q.Type == dns.TypeTXT {
			r.Answer = []dns.RR{versionRecord(q.Name)}
		}
	case rest == "ns.dns":
		for _, rr := range x.nameServers(o.name) {
			if rr.Header().Rrtype == q.Type {
				r.Answer = append(r.Answer, rr)
			}
		}
		rename(r.Answer, q.Name)
	case rest == "dns", rest == "svc", rest == "pod":
	case name.Invalid, !x.hasNamespace(name.Namespace), name.Kind == "pod" && x.opts.Pods == PodsDisabled:
		r.Outcome = NoName
	case name.Service != "":
		x.resolvePod(q, o, name, r)
	}
	if len(r.Answer) > 0 {
		r.Outcome = Answered
		fitPlain(q, r)
	}
}

func (x *Index) resolveApex(q *Query, o *origin, r *Result) {
	switch q.Type {
	case dns.TypeSOA:
		r.Answer = []dns.RR{x.soa(o)}
		rename(r.Answer, q.Name)
	case dns.TypeNS:
		r.Answer, r.Extra = x.delegation(q.Name, o.name)
	}
}

func (x *Index) resolvePod(q *Query, o *origin, name *Name, r *Result) {
	addr, ok := parseDashed(name.Service)
	if ok && x.opts.Pods == PodsVerified {
		ok = slices.ContainsFunc(x.store.PodsAt(addr), func(p *cluster.Pod) bool { return p.Namespace == name.Namespace && x.selects(p) })
	}
	ttl := x.opts.Policy.TTL
	switch {
	case !ok:
		r.Outcome = NoName
	case q.Type == addressType(addr):
		r.Answer = []dns.RR{addressRecord(q.Name, ttl, addr)}
	case q.Type == dns.TypeSRV:
		// A pod has no ports here; the kubernetes plugin answers with port 0 all the same.
		target := join(name.Service+"."+name.Namespace+".pod", o.name)
		r.Answer = []dns.RR{&dns.SRV{Hdr: header(q.Name, dns.TypeSRV, ttl), Weight: srvWeight(1), Target: target}}
		r.Extra = []dns.RR{addressRecord(target, ttl, addr)}
	}
}

func versionRecord(owner string) dns.RR {
	return &dns.TXT{Hdr: header(owner, dns.TypeTXT, schemaVersionTTL), Txt: []string{schemaVersion}}
}

// soa returns the zone's SOA, whose serial is the time of the last change.
func (x *Index) soa(o *origin) *dns.SOA {
	serial := uint32(x.store.Modified())
	if soa := o.soa.Load(); soa != nil && soa.Serial == serial {
		return soa
	}
	// Resolvers cache a denial for the lesser of the TTL and the minimum (RFC 2308, section 5).
	soa := &dns.SOA{
		Hdr: header(o.name, dns.TypeSOA, x.opts.NegativeTTL),
		Ns:  join("ns.dns", o.name), Mbox: join("hostmaster", o.name),
		Serial: serial, Refresh: 7200, Retry: 1800, Expire: 86400, Minttl: x.opts.NegativeTTL,
	}
	o.soa.Store(soa)
	return soa
}

// delegation returns the zone's NS records and their glue.
func (x *Index) delegation(owner, zone string) (servers, glue []dns.RR) {
	if IsReverse(zone) {
		zone = x.primary
	}
	glue = x.nameServers(zone)
	var names []string
	for _, rr := range glue {
		names = append(names, rr.Header().Name)
	}
	for _, name := range sortedSet(names) {
		servers = append(servers, &dns.NS{Hdr: header(owner, dns.TypeNS, x.opts.Policy.TTL), Ns: name})
	}
	return servers, glue
}

// nameServers returns the address records of the Services that list this server, or else its own as ns.dns.
func (x *Index) nameServers(zone string) []dns.RR {
	var rrs []dns.RR
	add := func(owner string, addr netip.Addr) {
		if len(owner) <= maxName {
			rrs = append(rrs, addressRecord(owner, x.opts.Policy.TTL, addr))
		}
	}
	for _, local := range x.opts.Local {
		x.eachListing(local, func(s *service, sl *cluster.Slice, e *cluster.Endpoint) {
			if !e.Ready || !s.visible(&Query{Anonymous: true}) {
				return
			}
			for _, addr := range s.spec.ClusterIPs {
				add(s.hostName("", zone), addr)
			}
			for i := range sl.Endpoints {
				if peer := &sl.Endpoints[i]; s.spec.Headless && peer.Ready {
					add(s.hostName(s.label(peer), zone), peer.Addr)
				}
			}
		})
	}
	if len(rrs) == 0 {
		for _, local := range x.opts.Local {
			add(join("ns.dns", zone), local)
		}
	}
	return dns.Dedup(rrs, nil)
}

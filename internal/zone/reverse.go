package zone

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/cluster"
)

// pointer is one Service's name for an address.
type pointer struct {
	service cluster.Key
	target  string
	class   int // lower comes first
	ttl     uint32
}

func (x *Index) resolveReverse(q *Query, shared bool, r *Result) {
	prefix, ok := ParseReverse(q.lower)
	if !ok || !prefix.IsSingleIP() {
		switch {
		case shared:
		case ok:
			r.Outcome = Interior
		default:
			r.Outcome = NoName
		}
		return
	}

	pointers, headless, why := x.pointers(prefix.Addr(), q)
	if shared && !headless {
		if r.Lingering = x.lingeringAddrs.has(prefix.Addr()); !r.Lingering && why == "" {
			return
		}
	}
	switch {
	case len(pointers) == 0:
		r.Outcome, r.Why = NoName, why
	case q.Type != dns.TypePTR:
		r.Outcome = NoData
		if headless {
			r.Why = "only PTR records exist at this name"
		}
	default:
		r.Outcome, r.Answer = Answered, pointerRecords(q.Name, pointers)
		fitPlain(q, r)
	}
}

// pointers returns the names of addr that the client may see, best first, and whether one is a
// headless Service's. If a headless Service lists addr without naming it, why says so.
func (x *Index) pointers(addr netip.Addr, q *Query) (found []pointer, headless bool, why string) {
	for _, svc := range x.store.ServicesAt(addr) {
		if s := x.find(svc.Key); s != nil {
			found = append(found, pointer{service: svc.Key, target: ServiceName(svc.Key, x.primary), ttl: s.ttl()})
		}
	}
	// A cluster address has its Service's name alone, even if a hand-made slice lists it.
	if len(found) == 0 {
		x.eachListing(addr, func(s *service, _ *cluster.Slice, e *cluster.Endpoint) {
			switch {
			case !s.visible(q):
			case e.Ready || s.namesUnready():
				found = append(found, s.pointer(e))
				headless = headless || s.spec.Headless
			case s.spec.Headless:
				why = "the endpoint with this address is not ready"
			}
		})
	}

	found = slices.DeleteFunc(found, func(p pointer) bool { return len(p.target) > maxName })
	slices.SortFunc(found, func(a, b pointer) int {
		return cmp.Or(a.service.Compare(b.service), cmp.Compare(a.class, b.class), cmp.Compare(a.target, b.target))
	})
	found = slices.CompactFunc(found, func(a, b pointer) bool { return a.service == b.service })
	slices.SortFunc(found, func(a, b pointer) int { return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.target, b.target)) })
	if x.opts.SinglePTR && len(found) > 1 {
		found = found[:1]
	}
	return found, headless, why
}

func (s *service) ttl() uint32 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.policy.TTL
}

// pointer ranks hostnames first, then headless Services.
func (s *service) pointer(e *cluster.Endpoint) pointer {
	p := pointer{service: s.spec.Key, target: s.hostName(s.label(e), s.index.primary), ttl: s.policy.TTL}
	if e.Hostname == "" {
		p.class += 2
	}
	if !s.spec.Headless {
		p.class++
	}
	return p
}

// pointerRecords gives all records the lowest TTL, as an RRset has only one (RFC 2181, 5.2).
func pointerRecords(owner string, pointers []pointer) []dns.RR {
	ttl := slices.MinFunc(pointers, func(a, b pointer) int { return cmp.Compare(a.ttl, b.ttl) }).ttl
	rrs := make([]dns.RR, len(pointers))
	for i, p := range pointers {
		rrs[i] = &dns.PTR{Hdr: header(owner, dns.TypePTR, ttl), Ptr: p.target}
	}
	return rrs
}

// eachListing visits the endpoints with addr of every published Service, under that Service's read lock.
func (x *Index) eachListing(addr netip.Addr, visit func(*service, *cluster.Slice, *cluster.Endpoint)) {
	if x.opts.NoEndpoints {
		return
	}
	for _, sl := range x.store.SlicesAt(addr) {
		s := x.find(sl.ServiceKey())
		if s == nil {
			continue
		}
		s.mu.RLock()
		if sl.BelongsTo(s.spec) && (s.spec.Headless || len(s.spec.ClusterIPs) > 0) {
			listed := sl.At(addr)
			for i := range listed {
				visit(s, sl, &listed[i])
			}
		}
		s.mu.RUnlock()
	}
}

package zone

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/miekg/dns"
)

// Bytes on the wire, with the owner compressed to a pointer.
const (
	recordHeader = 2 + 10
	sizeA        = recordHeader + 4
	sizeAAAA     = recordHeader + 16
	sizeSRV      = recordHeader + 6 + 1 // and the target's text, which is never compressed (RFC 2782)
)

// selector picks one record set of a node.
type selector struct {
	qtype          uint16
	zone           string
	port, protocol string
	topology       string
}

// set is an RRset, sorted and edited in place under its Service's lock.
// Replies share its records, which never change, but never its slices.
type set struct {
	selector
	owner string
	label string // of the host; empty for the Service's own name
	ring  bool   // ordered by hash, so that a run of items survives scaling
	items []*item
	rrs   []dns.RR  // of items
	only  [1]dns.RR // holds rrs while it can: a pod has one address, and a cache miss costs more than the lookup
	bytes int
}

// item is a distinct record, counted because several slices can list it.
type item struct {
	rank   uint64 // the place on the ring, or 0
	addr   netip.Addr
	target string
	port   uint16
	size   uint16
	refs   int32
	host   *node // the target's, for glue
}

func (a *item) compare(b *item) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return cmp.Or(a.addr.Compare(b.addr), cmp.Compare(a.target, b.target), cmp.Compare(a.port, b.port))
}

func (n *node) set(sel *selector) *set {
	for _, t := range n.sets {
		if t.selector == *sel {
			return t
		}
	}
	return nil
}

// buildSet returns a set of the node with the given label. It needs the write lock.
func (s *service) buildSet(n *node, label string, sel selector) *set {
	if t := n.set(&sel); t != nil {
		return t
	}
	t := &set{selector: sel, label: label, owner: s.hostName(label, sel.zone)}
	switch {
	case sel.topology != "":
		t.owner = sel.topology + ".pin._zone." + t.owner
	case sel.port != "" || sel.protocol != "":
		t.owner = "_" + sel.port + "._" + sel.protocol + "." + t.owner
	}
	t.ring = s.policy.Rotate == Sticky || (sel.qtype == dns.TypeSRV && s.policy.Rotate != None)
	if sel.qtype == dns.TypeSRV && s.spec.Headless {
		s.buildHosts()
	}

	var all []*item
	for m := range s.membersOf(n) {
		all = t.appendItems(all, s, m)
	}
	slices.SortFunc(all, (*item).compare)
	for _, it := range all {
		if last := len(t.items) - 1; last >= 0 && t.items[last].compare(it) == 0 {
			t.items[last].refs++
			continue
		}
		t.admit(s, it)
		t.items = append(t.items, it)
	}
	t.rrs = slices.Grow(t.only[:0], len(t.items))[:len(t.items)]
	t.render(s)
	if n.sets == nil {
		n.sets = n.firstSet[:0]
	}
	n.sets = append(n.sets, t)
	return t
}

// appendItems appends the records that m gives to t.
func (t *set) appendItems(items []*item, s *service, m member) []*item {
	ownAddress := t.label != "" && t.qtype != dns.TypeSRV
	listed := m.Ready || (ownAddress && s.namesUnready())
	if !listed || (t.topology != "" && t.topology != m.Zone) {
		return items
	}
	if t.qtype != dns.TypeSRV {
		if addressType(m.Addr) != t.qtype || !offers(m.ports, t.port, t.protocol) {
			return items
		}
		it := &item{addr: m.Addr, size: addressSize(t.qtype), refs: 1}
		if t.ring {
			it.rank = hashAddr(m.Addr)
		}
		return append(items, it)
	}

	label := ""
	if s.spec.Headless || t.label != "" {
		label = s.label(&m.Endpoint)
	}
	target := s.hostName(label, t.zone)
	if len(target) > maxName {
		return items // one such name would make clients reject the whole reply
	}
	for _, p := range m.ports {
		if p.Number == 0 || !matches(p, t.port, t.protocol) {
			continue
		}
		it := &item{target: target, port: p.Number, size: uint16(sizeSRV + len(target)), refs: 1}
		if t.ring {
			it.rank = xxhash.Sum64String(target)
		}
		items = append(items, it)
	}
	return items
}

// admit accounts for a new item, and builds the address sets that are its glue.
func (t *set) admit(s *service, it *item) {
	t.bytes += int(it.size)
	if t.qtype != dns.TypeSRV {
		return
	}
	label := it.target[:max(0, len(it.target)-len(s.hostName("", t.zone))-1)]
	it.host = &s.root
	if label != "" {
		it.host = s.hosts[label]
	}
	s.buildSet(it.host, label, selector{qtype: dns.TypeA, zone: t.zone})
	s.buildSet(it.host, label, selector{qtype: dns.TypeAAAA, zone: t.zone})
}

// apply adds (delta 1) or removes (delta -1) the records of m.
func (t *set) apply(s *service, m member, delta int) {
	before := srvWeight(len(t.items))
	for _, it := range t.appendItems(nil, s, m) {
		at, found := slices.BinarySearchFunc(t.items, it, (*item).compare)
		if !found {
			t.admit(s, it)
			t.items = slices.Insert(t.items, at, it)
			t.rrs = slices.Insert(t.rrs, at, t.record(s, it))
		} else if t.items[at].refs += int32(delta); t.items[at].refs == 0 {
			t.bytes -= int(it.size)
			t.items = slices.Delete(t.items, at, at+1)
			t.rrs = slices.Delete(t.rrs, at, at+1)
		}
	}
	// The weight stops changing at 51 records, so this never walks a large set.
	if t.qtype == dns.TypeSRV && srvWeight(len(t.items)) != before {
		t.render(s)
	}
}

func (t *set) render(s *service) {
	for i, it := range t.items {
		t.rrs[i] = t.record(s, it)
	}
}

func (t *set) record(s *service, it *item) dns.RR {
	if t.qtype != dns.TypeSRV {
		return addressRecord(t.owner, s.policy.TTL, it.addr)
	}
	return &dns.SRV{Hdr: header(t.owner, dns.TypeSRV, s.policy.TTL), Weight: srvWeight(len(t.items)), Port: it.port, Target: it.target}
}

// srvWeight is never 0, which HAProxy takes as "no traffic".
func srvWeight(records int) uint16 { return uint16(max(1, 100/max(1, records))) }

func header(owner string, qtype uint16, ttl uint32) dns.RR_Header {
	return dns.RR_Header{Name: owner, Rrtype: qtype, Class: dns.ClassINET, Ttl: ttl}
}

func addressType(addr netip.Addr) uint16 {
	if addr.Is4() {
		return dns.TypeA
	}
	return dns.TypeAAAA
}

func addressSize(qtype uint16) uint16 {
	if qtype == dns.TypeA {
		return sizeA
	}
	return sizeAAAA
}

func addressRecord(owner string, ttl uint32, addr netip.Addr) dns.RR {
	if addr.Is4() {
		// One allocation, which is one cache line.
		rr := &struct {
			dns.A
			ip [4]byte
		}{ip: addr.As4()}
		rr.A = dns.A{Hdr: header(owner, dns.TypeA, ttl), A: rr.ip[:]}
		return &rr.A
	}
	return &dns.AAAA{Hdr: header(owner, dns.TypeAAAA, ttl), AAAA: addr.AsSlice()}
}

// hashAddr is the same in every process, so that replicas agree.
func hashAddr(addr netip.Addr) uint64 {
	raw := addr.As16()
	return xxhash.Sum64(raw[:])
}

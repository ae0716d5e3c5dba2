package zone

import (
	"cmp"
	"math/bits"
	"net/netip"
	"slices"
	"sort"

	"github.com/miekg/dns"
)

const (
	// stickyBlock is how many neighbours on the ring compete for a sticky client. It bounds the
	// cost of a query, and is large enough to even out the gaps between neighbours.
	stickyBlock = 256
	// pointerReach is how far into a reply a compression pointer can point (RFC 1035, 4.1.4),
	// less the most that comes before the answers.
	pointerReach = 1<<14 - 1024
)

// fitAddresses fills r with an A or AAAA set, or with a window on it. Its cost follows the reply.
func (t *set) fitAddresses(q *Query, p *Policy, r *Result) {
	n := len(t.rrs)
	if n == 1 {
		r.Answer = []dns.RR{t.rrs[0]}
		return
	}
	wanted := n
	if p.MaxAnswers > 0 {
		wanted = min(n, p.MaxAnswers)
	}
	size := int(addressSize(t.qtype))
	overTCP := max(1, min(wanted, q.StreamRoom/size))
	window := max(1, min(overTCP, q.Room/size))
	r.Truncated, r.Partial, r.cut = window < overTCP, window < n, window < wanted

	switch p.Rotate {
	case None:
		r.Answer = run(t.rrs, 0, window)
	case Sticky:
		r.Answer = t.sticky(q.Client, t.ringStart(q.Client), n, window)
	case Strict:
		turn := rotation.begin(q, n, wanted)
		place := turn.place(n, r.Truncated)
		from, to := t.closerThan(place, q.Client)
		eligible := n - (to - from)
		if from < 0 {
			eligible = 1
		}
		r.Truncated, r.cut = window < min(overTCP, eligible), window < min(wanted, eligible)
		// Only some leaders' replies are truncated, so both kinds must take the same step.
		turn.end(place, n, overTCP, r.Truncated)
		r.Answer = t.runAround(place, min(window, eligible), from, to)
	default:
		turn := rotation.begin(q, n, wanted)
		place := turn.place(n, r.Truncated)
		turn.end(place, n, window, r.Truncated)
		r.Answer = run(t.rrs, place, window)
	}
}

// closerThan returns the range of items that share a longer prefix with client than the one at
// place does. They are neighbours, as the items are sorted. A client that asks over the other
// address family may be close to any of them; that gives a negative from.
func (t *set) closerThan(place int, client netip.Addr) (from, to int) {
	leader := t.items[place].addr
	if leader.Is4() != client.Is4() || !client.IsValid() {
		return -1, -1
	}
	closer, err := client.Prefix(CommonPrefix(leader, client) + 1)
	if err != nil {
		return 0, 0 // the leader is the client
	}
	from = sort.Search(len(t.items), func(i int) bool { return !t.items[i].addr.Less(closer.Addr()) })
	return from, from + sort.Search(len(t.items)-from, func(i int) bool { return !closer.Contains(t.items[from+i].addr) })
}

// CommonPrefix returns how many leading bits two addresses of one family share.
func CommonPrefix(a, b netip.Addr) int {
	x, y := a.As16(), b.As16()
	for i := range x {
		if x[i] != y[i] {
			return i*8 + bits.LeadingZeros8(x[i]^y[i]) - (128 - a.BitLen())
		}
	}
	return a.BitLen()
}

// runAround returns count records from place on, passing over those in [from, to).
func (t *set) runAround(place, count, from, to int) []dns.RR {
	out := make([]dns.RR, 0, count)
	for i := place; len(out) < count; i++ {
		if i %= len(t.rrs); i == from {
			i = to % len(t.rrs)
		}
		out = append(out, t.rrs[i])
	}
	return out
}

// fitServices fills r with an SRV set, or with the client's own subset of it, and glue.
func (t *set) fitServices(q *Query, p *Policy, r *Result) {
	n := len(t.rrs)
	start, count, used := 0, n, t.bytes
	if used > q.Room && n > 1 {
		start = t.ringStart(q.Client)
		count, used = 0, 0
		for next := start; ; count++ {
			size := int(t.items[next].size)
			if count > 0 && used+size > q.Room {
				r.Truncated = used+size <= q.StreamRoom
				break
			}
			used += size
			if next++; next == n {
				next = 0
			}
		}
		r.Partial, r.cut = true, true
	}

	switch {
	case n == 1 || p.Rotate == None:
		r.Answer = run(t.rrs, start, count)
	case p.Rotate == Sticky:
		r.Answer = t.sticky(q.Client, t.ringStart(q.Client), count, count)
	default:
		turn := rotation.begin(q, n, 1)
		place := turn.place(count, r.Truncated)
		turn.end(place, count, 1, r.Truncated)
		r.Answer = make([]dns.RR, count)
		copyRun(r.Answer[:count-place], t.rrs, (start+place)%n)
		copyRun(r.Answer[count-place:], t.rrs, start)
	}
	if !r.Partial {
		r.Extra = t.glue(q.Room-used, used > pointerReach)
	}
}

// glue returns every target's addresses if they all fit in room. A part would have to move with
// the rotation, or favour some pods. Leaving glue out sets no TC (RFC 2181, section 9).
func (t *set) glue(room int, farTargets bool) []dns.RR {
	var glue []dns.RR
	var last *node
	for _, it := range t.items {
		if it.host == last {
			continue // a target's ports are neighbours
		}
		last = it.host
		for _, qtype := range [...]uint16{dns.TypeA, dns.TypeAAAA} {
			addresses := it.host.set(&selector{qtype: qtype, zone: t.zone})
			room -= addresses.bytes
			if farTargets {
				room -= len(addresses.rrs) * (len(addresses.label) + 1)
			}
			if room < 0 {
				return nil
			}
			if glue == nil {
				glue = make([]dns.RR, 0, len(t.items)+1) // and the OPT
			}
			glue = append(glue, addresses.rrs...)
		}
	}
	return glue
}

// ringStart returns the first item at or after the client's own place on the ring.
func (t *set) ringStart(client netip.Addr) int {
	if !t.ring {
		return 0
	}
	// Mixed again, or a pod that asks for its own Service would always start at itself.
	place := mix(hashAddr(client))
	at, _ := slices.BinarySearchFunc(t.items, place, func(it *item, p uint64) int { return cmp.Compare(it.rank, p) })
	return at % len(t.items)
}

// sticky returns the first count of the span items from start, in an order fixed by the client's
// address: block by block along the ring, and within a block by rendezvous hash.
func (t *set) sticky(client netip.Addr, start, span, count int) []dns.RR {
	const offsetBits = 16
	salt := mix(hashAddr(client) + 1)
	out := make([]dns.RR, 0, count)
	scores := make([]uint64, 0, min(span, stickyBlock))
	for block := 0; len(out) < count; block += stickyBlock {
		scores = scores[:0]
		for offset := range min(stickyBlock, span-block) {
			it := t.items[(start+block+offset)%len(t.items)]
			scores = append(scores, mix(it.rank^salt+uint64(it.port))<<offsetBits|uint64(offset))
		}
		slices.Sort(scores)
		for _, score := range scores[:min(len(scores), count-len(out))] {
			out = append(out, t.rrs[(start+block+int(score%(1<<offsetBits)))%len(t.items)])
		}
	}
	return out
}

// run returns count records from start on, in a slice of its own: later plugins edit it in place.
func run(rrs []dns.RR, start, count int) []dns.RR {
	out := make([]dns.RR, count)
	copyRun(out, rrs, start)
	return out
}

func copyRun(out, rrs []dns.RR, start int) { copy(out[copy(out, rrs[start:]):], rrs) }

// fitPlain cuts records that are neither rotated nor many, and so are measured one by one.
func fitPlain(q *Query, r *Result) {
	used := 0
	for i, rr := range r.Answer {
		used += dns.Len(rr) - len(rr.Header().Name) + 1
		if used > q.Room && i > 0 {
			r.Answer, r.Partial, r.Truncated = r.Answer[:i], true, used <= q.StreamRoom
			return
		}
	}
}

// rename gives shared records the question's spelling, which also lets the owner compress.
func rename(rrs []dns.RR, owner string) {
	for i, rr := range rrs {
		rrs[i] = dns.Copy(rr)
		rrs[i].Header().Name = owner
	}
}

package zone

import (
	"hash/maphash"
	"math/rand/v2"
	"sync"
)

// The rotation table remembers buckets*ways cursors in 4 MiB, however many clients there are.
const (
	buckets = 1 << 15
	ways    = 8
	stripes = 1 << 10
)

// rotation is process-wide and keyed by name, so it goes on through updates and reloads.
var rotation = table{seed: maphash.MakeSeed()}

// table is a set-associative cache; each bucket forgets its least recently used cursor.
type table struct {
	seed    maphash.Seed
	locks   [stripes]sync.Mutex
	buckets [buckets][ways]cursor
}

// cursor is one client's place in one record set.
//
// A truncated reply does not move whole, so its TCP retry leads with the same record and the
// pair counts as one lookup. It moves cut instead, which serves clients that never retry.
type cursor struct {
	tag   uint64 // 0: free
	whole uint32
	cut   uint32 // the next place plus one; 0 if the last reply was not truncated
}

// turn is a locked cursor.
type turn struct {
	*cursor
	lock *sync.Mutex
}

// begin returns the client's cursor for the query's name and type, which has n records.
// Each new client starts stride places after the one before it.
func (t *table) begin(q *Query, n, stride int) turn {
	name := maphash.String(t.seed, q.lower) + uint64(q.Type)
	tag := mix(name ^ maphash.Comparable(t.seed, q.Client.As16()))
	if client, known := t.find(tag, false); known {
		return client
	}

	starts, known := t.find(mix(name), true)
	if !known {
		starts.whole = rand.Uint32() // so that replicas are not in step
	}
	start := starts.place(n, false)
	starts.end(start, n, stride, false)

	client, known := t.find(tag, true)
	if !known {
		client.whole = uint32(start)
	}
	return client
}

// find moves tag to the front of its bucket. The turn is locked if tag was known or add is set.
func (t *table) find(tag uint64, add bool) (_ turn, known bool) {
	bucket, lock := &t.buckets[tag%buckets], &t.locks[tag%stripes]
	tag |= 1
	lock.Lock()
	at := 0
	for at < ways-1 && bucket[at].tag != tag {
		at++
	}
	c := bucket[at]
	if known = c.tag == tag; !known {
		if !add {
			lock.Unlock()
			return turn{}, false
		}
		c = cursor{tag: tag}
	}
	copy(bucket[1:at+1], bucket[:at])
	bucket[0] = c
	return turn{&bucket[0], lock}, known
}

// place returns which of n records leads, in a reply that may have to be truncated or not.
func (t turn) place(n int, mayTruncate bool) int {
	if mayTruncate && t.cut != 0 {
		return int((t.cut - 1) % uint32(n))
	}
	return int(t.whole % uint32(n))
}

// end records a reply of window records that led with place, and unlocks the cursor.
func (t turn) end(place, n, window int, truncated bool) {
	following := uint32(nextPlace(place, n, window))
	if truncated {
		t.cut = following + 1
	} else {
		t.whole, t.cut = following, 0
	}
	t.lock.Unlock()
}

// nextPlace steps by a whole window, so that a client sees all n records soon. Such steps alone
// would reach only every gcd(n, window)th place, so each time a lap closes, the next starts one
// further on. That visits each place once in n steps, and steps by one when the window is n.
func nextPlace(place, n, window int) int {
	laps := n
	for rest := window % n; rest != 0; {
		laps, rest = rest, laps%rest
	}
	place = (place + window) % n
	if place < laps {
		return (place + 1) % laps
	}
	return place
}

// mix is the SplitMix64 finalizer: each input bit affects every output bit.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

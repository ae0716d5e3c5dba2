package cluster

import (
	"net/netip"

	"github.com/headless-dns/headless/internal/shard"
)

// byAddr maps an address to the objects that have it. It has an entry for every endpoint
// of the cluster, so its keys are plain bytes and its values one word.
type byAddr[T Object[T]] struct{ m shard.Map[[16]byte, *link[T]] }

// link is a list that never changes, so readers need no lock to walk it.
type link[T Object[T]] struct {
	object T
	next   *link[T]
}

func (l *link[T]) without(obj T) *link[T] {
	switch {
	case l == nil:
		return nil
	case l.object == obj:
		return l.next
	}
	if rest := l.next.without(obj); rest != l.next {
		return &link[T]{l.object, rest}
	}
	return l
}

func (b *byAddr[T]) get(addr netip.Addr) (objs []T) {
	if !addr.IsValid() || addr.Is4In6() {
		return nil // it would pass for "::", or for the IPv4 address
	}
	for l, _ := b.m.Get(addr.As16()); l != nil; l = l.next {
		objs = append(objs, l.object)
	}
	return objs
}

func (b *byAddr[T]) add(obj T, addrs ...netip.Addr) {
	for _, addr := range addrs {
		b.m.Update(addr.As16(), func(old *link[T]) (*link[T], bool) { return &link[T]{obj, old.without(obj)}, true })
	}
}

func (b *byAddr[T]) remove(obj T, addrs ...netip.Addr) {
	for _, addr := range addrs {
		b.m.Update(addr.As16(), func(old *link[T]) (*link[T], bool) {
			rest := old.without(obj)
			return rest, rest != nil
		})
	}
}

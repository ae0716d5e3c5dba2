package zone

import (
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/shard"
)

// Reporter is told of what an operator should know. Its methods must be quick.
type Reporter interface {
	BadAnnotation(svc cluster.Key, err error)
	NameTooLong(svc cluster.Key, name string)
	// Cut is called at most once in cutReportEvery for each Service.
	Cut(name string, qtype uint16, sent, total int)
}

// Index answers queries from a Store. A Service's records are built when first asked
// for, and from then on kept up to date by the goroutine that changes the Store.
type Index struct {
	opts    Options
	needs   cluster.Kind
	store   *cluster.Store
	report  Reporter
	names   []string // Zones, then Foreign
	origins []origin // one for each of Zones
	primary string
	longest string // forward zone

	services   shard.Map[cluster.Key, *service]
	namespaces shard.Map[string, struct{}] // those that match NamespaceLabels

	lingeringNames lingering[cluster.Key]
	lingeringAddrs lingering[netip.Addr]

	unsubscribe func()
}

// origin is one zone of an Index.
type origin struct {
	name   string
	shared bool
	soa    atomic.Pointer[dns.SOA]
}

// New returns an Index that follows store until Close. opts needs a forward zone.
func New(store *cluster.Store, opts Options, report Reporter) *Index {
	x := &Index{
		opts:    opts,
		needs:   opts.Needs(),
		store:   store,
		report:  report,
		names:   slices.Concat(opts.Zones, opts.Foreign),
		origins: make([]origin, len(opts.Zones)),
		primary: opts.Forward()[0],
		longest: slices.MaxFunc(opts.Forward(), func(a, b string) int { return len(a) - len(b) }),
	}
	for i, name := range opts.Zones {
		x.origins[i].name, x.origins[i].shared = name, slices.Contains(opts.Shared, name)
	}
	x.unsubscribe = store.Subscribe(x)
	return x
}

// Close stops following the Store. The Index goes on answering from what it has.
func (x *Index) Close() { x.unsubscribe() }

// Ready reports whether x has something to answer from: live data or a snapshot.
func (x *Index) Ready() bool { return x.complete() || x.store.Restored() }

// Zone returns the zone that holds name, if any, and whether x answers all of it.
func (x *Index) Zone(name string) (zone string, whole bool) {
	at, _ := Match(x.names, strings.ToLower(name))
	if at < 0 || at >= len(x.origins) {
		return "", false
	}
	return x.origins[at].name, !x.origins[at].shared
}

// complete reports whether a missing name can be called absent.
func (x *Index) complete() bool { return x.store.Synced().Has(x.needs) }

// live reports whether Services and their slices have come from the source, not from a snapshot.
func (x *Index) live() bool { return x.store.Synced().Has(x.needs &^ cluster.Pods) }

// ServiceChanged implements cluster.Listener.
func (x *Index) ServiceChanged(key cluster.Key, svc *cluster.Service, members []*cluster.Slice) {
	if !x.listed(key.Namespace) {
		return
	}
	if x.opts.NoEndpoints {
		members = nil
	}
	s, known := x.services.Get(key)
	switch {
	case !known && svc != nil:
		s = &service{index: x}
		s.update(svc, members)
		x.services.Set(key, s)
	case known && svc != nil:
		s.update(svc, members)
	case known:
		// A query that has found s already sees it as neither headless nor with records.
		s.update(&cluster.Service{Key: key}, nil)
		x.services.Delete(key)
	}
}

// NamespaceChanged implements cluster.Listener.
func (x *Index) NamespaceChanged(name string, ns *cluster.Namespace) {
	if ns != nil && x.listed(name) && (x.opts.NamespaceLabels == nil || x.opts.NamespaceLabels.Matches(labels.Set(ns.Labels))) {
		x.namespaces.Set(name, struct{}{})
	} else {
		x.namespaces.Delete(name)
	}
}

func (x *Index) listed(namespace string) bool {
	return x.opts.Namespaces == nil || slices.Contains(x.opts.Namespaces, namespace)
}

func (x *Index) hasNamespace(name string) bool {
	_, ok := x.namespaces.Get(name)
	return ok
}

// Exposes reports whether the filters let a namespace's Services be published. It needs the
// Namespace object only to read labels, because a Service can be heard of before its namespace.
func (x *Index) Exposes(namespace string) bool {
	if x.opts.NamespaceLabels == nil {
		return x.listed(namespace)
	}
	return x.hasNamespace(namespace)
}

// find returns a published Service, or nil.
func (x *Index) find(key cluster.Key) *service {
	if s, ok := x.services.Get(key); ok && x.Exposes(key.Namespace) {
		return s
	}
	return nil
}

// lingering is a set that forgets each key after a while.
type lingering[K comparable] struct{ holds shard.Map[K, int] }

func (l *lingering[K]) add(d time.Duration, keys ...K) {
	if d == 0 || len(keys) == 0 {
		return
	}
	count := func(delta int) {
		for _, key := range keys {
			l.holds.Update(key, func(n int) (int, bool) { return n + delta, n+delta > 0 })
		}
	}
	count(1)
	time.AfterFunc(d, func() { count(-1) })
}

func (l *lingering[K]) has(key K) bool {
	_, ok := l.holds.Get(key)
	return ok
}

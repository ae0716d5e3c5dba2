package cluster

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Listener is told of changes, one at a time. It must not call the Store's writing methods.
type Listener interface {
	// ServiceChanged gives a Service with its slices sorted by name, or nil if it is gone.
	ServiceChanged(key Key, svc *Service, members []*Slice)
	// NamespaceChanged gives a Namespace, or nil if it is gone.
	NamespaceChanged(name string, ns *Namespace)
}

// Store holds one cluster. Writers take turns; the lookups by address take no store-wide lock.
type Store struct {
	Services   Table[*Service]
	Slices     Table[*Slice]
	Namespaces Table[*Namespace]
	Pods       Table[*Pod]

	servicesAt byAddr[*Service]
	slicesAt   byAddr[*Slice]
	podsAt     byAddr[*Pod]

	synced   atomic.Uint32
	restored atomic.Bool
	modified atomic.Int64

	mu              sync.Mutex
	listeners       []Listener
	byService       map[Key][]*Slice // orphans too: the watches are unordered
	endpoints       int
	dirtyServices   []Key
	dirtyNamespaces []string
	retired         []func()
	progress        chan struct{}
}

// NewStore returns an empty Store that has synced nothing.
func NewStore() *Store {
	s := &Store{byService: map[Key][]*Slice{}, progress: make(chan struct{})}
	s.Services = Table[*Service]{s, Services, map[Key]*Service{}, s.linkService, s.unlinkService}
	s.Slices = Table[*Slice]{s, Slices, map[Key]*Slice{}, s.linkSlice, s.unlinkSlice}
	s.Namespaces = Table[*Namespace]{s, Namespaces, map[Key]*Namespace{}, s.touchNamespace, s.touchNamespace}
	s.Pods = Table[*Pod]{s, Pods, map[Key]*Pod{}, s.linkPod, s.unlinkPod}
	s.modified.Store(time.Now().Unix())
	return s
}

// Load makes objs the whole content in one step, and marks every kind as synced.
func (s *Store) Load(objs Objects) {
	s.batch(Services|Slices|Namespaces|Pods, func() {
		s.Namespaces.replace(objs.Namespaces)
		s.Services.replace(objs.Services)
		s.Slices.replace(objs.Slices)
		s.Pods.replace(objs.Pods)
	})
}

// Restore adds saved objects for the kinds that have not synced. Pods are never restored.
func (s *Store) Restore(objs Objects) {
	s.batch(0, func() {
		s.Namespaces.restore(objs.Namespaces)
		s.Services.restore(objs.Services)
		s.Slices.restore(objs.Slices)
	})
	s.restored.Store(true)
}

// Subscribe tells l of everything held, then of each change until cancel is called.
func (s *Store) Subscribe(l Listener) (cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, ns := range s.Namespaces.items {
		l.NamespaceChanged(key.Name, ns)
	}
	for key, svc := range s.Services.items {
		l.ServiceChanged(key, svc, s.membersOf(svc))
	}
	s.listeners = append(s.listeners, l)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listeners = slices.DeleteFunc(s.listeners, func(o Listener) bool { return o == l })
	}
}

// Synced returns the kinds that have had a full list. An outage does not take that back.
func (s *Store) Synced() Kind { return Kind(s.synced.Load()) }

// Restored reports whether a snapshot was loaded.
func (s *Store) Restored() bool { return s.restored.Load() }

// Modified returns the Unix time of the last change to a Service or slice.
func (s *Store) Modified() int64 { return s.modified.Load() }

// WaitSynced reports whether kinds synced within timeout.
func (s *Store) WaitSynced(kinds Kind, timeout time.Duration) bool {
	expired := time.After(timeout)
	for {
		s.mu.Lock()
		progress := s.progress
		s.mu.Unlock()
		if s.Synced().Has(kinds) {
			return true
		}
		select {
		case <-progress:
		case <-expired:
			return false
		}
	}
}

// ServicesAt returns the Services that have addr as a cluster address.
func (s *Store) ServicesAt(addr netip.Addr) []*Service { return s.servicesAt.get(addr) }

// SlicesAt returns the slices that list addr, ready or not. During a change, both versions show.
func (s *Store) SlicesAt(addr netip.Addr) []*Slice { return s.slicesAt.get(addr) }

// PodsAt returns the pods that have addr.
func (s *Store) PodsAt(addr netip.Addr) []*Pod { return s.podsAt.get(addr) }

// Objects returns everything held but pods, in no order.
func (s *Store) Objects() Objects {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Objects{Services: s.Services.all(), Slices: s.Slices.all(), Namespaces: s.Namespaces.all()}
}

// Counts says how much a Store holds.
type Counts struct{ Services, Slices, Endpoints, Namespaces, Pods int }

// Counts returns how much s holds.
func (s *Store) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Counts{len(s.Services.items), len(s.Slices.items), s.endpoints, len(s.Namespaces.items), len(s.Pods.items)}
}

// batch applies change and publishes it. Old versions leave the address maps last, so that
// an address that stays is never missing, and kinds count as synced only once listeners know.
func (s *Store) batch(synced Kind, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()

	slices.SortFunc(s.dirtyServices, Key.Compare)
	dirty := slices.Compact(s.dirtyServices)
	if len(dirty) > 0 {
		s.modified.Store(time.Now().Unix())
	}
	for _, l := range s.listeners {
		for _, name := range s.dirtyNamespaces {
			l.NamespaceChanged(name, s.Namespaces.items[Key{Name: name}])
		}
		for _, key := range dirty {
			svc := s.Services.items[key]
			l.ServiceChanged(key, svc, s.membersOf(svc))
		}
	}
	for _, remove := range s.retired {
		remove()
	}
	s.dirtyServices, s.dirtyNamespaces, s.retired = nil, nil, nil

	if !s.Synced().Has(synced) {
		s.synced.Or(uint32(synced))
		close(s.progress)
		s.progress = make(chan struct{})
	}
}

func (s *Store) membersOf(svc *Service) []*Slice {
	if svc == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.byService[svc.Key]), func(sl *Slice) bool { return !sl.BelongsTo(svc) })
}

func (s *Store) linkService(svc *Service) {
	s.dirtyServices = append(s.dirtyServices, svc.Key)
	s.servicesAt.add(svc, svc.ClusterIPs...)
}

func (s *Store) unlinkService(svc *Service) {
	s.dirtyServices = append(s.dirtyServices, svc.Key)
	s.retired = append(s.retired, func() { s.servicesAt.remove(svc, svc.ClusterIPs...) })
}

func (s *Store) linkSlice(sl *Slice) {
	key := sl.ServiceKey()
	s.dirtyServices = append(s.dirtyServices, key)
	at, _ := slices.BinarySearchFunc(s.byService[key], sl, func(a, b *Slice) int { return strings.Compare(a.Name, b.Name) })
	s.byService[key] = slices.Insert(s.byService[key], at, sl)
	s.endpoints += len(sl.Endpoints)
	for i := range sl.Endpoints {
		s.slicesAt.add(sl, sl.Endpoints[i].Addr)
	}
}

func (s *Store) unlinkSlice(sl *Slice) {
	key := sl.ServiceKey()
	s.dirtyServices = append(s.dirtyServices, key)
	s.byService[key] = slices.DeleteFunc(s.byService[key], func(o *Slice) bool { return o == sl })
	if len(s.byService[key]) == 0 {
		delete(s.byService, key)
	}
	s.endpoints -= len(sl.Endpoints)
	s.retired = append(s.retired, func() {
		for i := range sl.Endpoints {
			s.slicesAt.remove(sl, sl.Endpoints[i].Addr)
		}
	})
}

func (s *Store) touchNamespace(ns *Namespace) { s.dirtyNamespaces = append(s.dirtyNamespaces, ns.Name) }

func (s *Store) linkPod(p *Pod) { s.podsAt.add(p, p.Addrs...) }

func (s *Store) unlinkPod(p *Pod) {
	s.retired = append(s.retired, func() { s.podsAt.remove(p, p.Addrs...) })
}

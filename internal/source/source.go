// Package source fills a cluster.Store from an API server, manifests or a snapshot.
//
// Sources are shared by the whole process, so that server blocks watch a cluster once and a
// reload keeps what is known, even while the API server is away.
package source

import (
	"sync"
	"time"

	clog "github.com/coredns/coredns/plugin/pkg/log"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
)

var log = clog.NewWithPlugin("headless")

// Spec says where a cluster comes from.
type Spec struct {
	API       API
	Manifests []string        // if set, API is not used
	Labels    labels.Selector // on Services and slices; nil: all
}

func (s *Spec) selector() string {
	if s.Labels == nil {
		return ""
	}
	return s.Labels.String()
}

// feed keeps a Store up to date.
type feed interface {
	// follow makes kinds the set of kinds that are followed.
	follow(kinds cluster.Kind)
	// state returns whether the Store is being kept up to date and, if known, why not.
	state() (up bool, cause error)
	stop()
}

// sourceKey tells apart the sources that cannot be shared.
type sourceKey struct {
	api               API
	cluster, selector string
}

type source struct {
	key    sourceKey
	store  *cluster.Store
	feed   feed
	health *health
	leases map[*Lease]cluster.Kind
}

var (
	sourcesMu sync.Mutex
	sources   = map[sourceKey]*source{}
)

// Lease is one user's hold on a shared source.
type Lease struct {
	Store  *cluster.Store
	source *source
}

// Acquire starts the source that spec describes, or joins it, and has it follow kinds.
func Acquire(spec Spec, kinds cluster.Kind) (*Lease, error) {
	key, name, err := identify(&spec)
	if err != nil {
		return nil, err
	}
	sourcesMu.Lock()
	defer sourcesMu.Unlock()
	s := sources[key]
	if s == nil {
		s = &source{key: key, store: cluster.NewStore(), leases: map[*Lease]cluster.Kind{}}
		if len(spec.Manifests) > 0 {
			s.feed, err = startFiles(&spec, s.store)
		} else {
			s.feed, err = startAPI(&spec, s.store)
		}
		if err != nil {
			return nil, err
		}
		s.health = watchHealth(name, s.feed)
		sources[key] = s
	}
	lease := &Lease{Store: s.store, source: s}
	s.leases[lease] = kinds
	s.adjust()
	return lease, nil
}

func identify(spec *Spec) (key sourceKey, name string, err error) {
	key.selector = spec.selector()
	if len(spec.Manifests) > 0 {
		for _, path := range spec.Manifests {
			key.cluster += path + "\x00"
		}
		return key, "manifests", nil
	}
	config, err := spec.API.config()
	if err != nil {
		return key, "", err
	}
	key.api = spec.API
	key.cluster, err = fingerprint(config)
	return key, displayName(config), err
}

// Release gives the lease up. The Store keeps its Services, for queries that are still being served.
func (l *Lease) Release() {
	sourcesMu.Lock()
	defer sourcesMu.Unlock()
	s := l.source
	if _, held := s.leases[l]; !held {
		return
	}
	delete(s.leases, l)
	if len(s.leases) > 0 {
		s.adjust()
		return
	}
	s.feed.stop()
	s.health.stop()
	delete(sources, s.key)
}

func (s *source) adjust() {
	var kinds cluster.Kind
	for _, needed := range s.leases {
		kinds |= needed
	}
	s.feed.follow(kinds)
}

// Fault returns why the source is down, or nil if it is up or has not failed yet.
func (l *Lease) Fault() error {
	_, cause := l.source.feed.state()
	return cause
}

// Await reports whether kinds synced by the deadline. With impatient, it gives up once the source has failed.
func (l *Lease) Await(kinds cluster.Kind, deadline time.Time, impatient bool) bool {
	const step = 100 * time.Millisecond
	for {
		if l.Store.WaitSynced(kinds, min(step, time.Until(deadline))) {
			return true
		}
		if !time.Now().Before(deadline) || (impatient && l.Fault() != nil) {
			return false
		}
	}
}

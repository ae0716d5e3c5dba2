package zone

import (
	"iter"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/headless-dns/headless/internal/cluster"
)

// maxEdits is the size of change past which sorting anew is cheaper than editing the sets.
const maxEdits = 512

// service is one Service's part of an Index.
type service struct {
	index *Index

	mu      sync.RWMutex
	spec    *cluster.Service
	slices  []*cluster.Slice
	policy  Policy
	summary summary
	root    node             // the Service's own name
	hosts   map[string]*node // by label; nil until a query needs it
	changed chan struct{}    // closed at the next update; nil unless the policy waits

	cutReported  atomic.Int64
	longReported bool
}

// member is an address that a name may list.
type member struct {
	cluster.Endpoint
	ports []cluster.Port
}

// node is a name, with the record sets that have been asked of it.
type node struct {
	members  []member // of a host; the root reads the slices
	ready    int
	sets     []*set
	firstSet [1]*set // holds sets while it can
}

// update moves s to a new version. Its cost follows the slices that changed.
func (s *service) update(spec *cluster.Service, members []*cluster.Slice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.index

	lingers := x.opts.Linger > 0 && s.spec != nil && s.spec.Headless
	var removed []netip.Addr
	edits := 0
	edit := func(m member, delta int) {
		if edits++; edits > maxEdits {
			s.forget()
		}
		if delta < 0 && lingers {
			removed = append(removed, m.Addr)
		}
		s.apply(m, delta)
	}

	if spec != s.spec {
		s.forget()
		diffSlices(s.slices, nil, edit)
		if lingers && !spec.Headless {
			x.lingeringNames.add(x.opts.Linger, spec.Key)
		}
		s.setSpec(spec)
		s.slices = nil
	}
	diffSlices(s.slices, members, edit)
	s.slices = members
	s.summary.finish(spec, members)
	x.lingeringAddrs.add(x.opts.Linger, removed...)

	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	if s.policy.Wait > 0 {
		s.changed = make(chan struct{})
	}
}

func (s *service) setSpec(spec *cluster.Service) {
	if s.spec == nil || !maps.Equal(s.spec.Annotations, spec.Annotations) {
		var problems []error
		s.policy, problems = s.index.opts.Policy.With(spec.Annotations)
		for _, err := range problems {
			s.index.report.BadAnnotation(spec.Key, err)
		}
	}
	s.spec = spec
}

// forget drops all that was built. The next query builds what it needs.
func (s *service) forget() { s.root, s.hosts = node{}, nil }

// apply adds (delta 1) or removes (delta -1) a member everywhere that it is counted or listed.
func (s *service) apply(m member, delta int) {
	s.summary.count(&m.Endpoint, delta, s.index.opts.Zonal)
	if delta > 0 {
		s.checkLength(&m.Endpoint)
	}
	if s.hosts != nil {
		s.applyToHosts(m, delta)
	}
	if s.spec.Headless {
		for _, set := range s.root.sets {
			set.apply(s, m, delta)
		}
	}
}

func (s *service) checkLength(e *cluster.Endpoint) {
	const longestLabel, dots = 63, len("...svc.")
	x := s.index
	if s.longReported || longestLabel+len(s.spec.Name)+len(s.spec.Namespace)+dots+len(x.longest) <= maxName {
		return
	}
	if name := s.hostName(s.label(e), x.longest); len(name) > maxName {
		s.longReported = true
		x.report.NameTooLong(s.spec.Key, name)
	}
}

func (s *service) applyToHosts(m member, delta int) {
	// The main label goes first: SRV items under the dashed one point at its node.
	for _, label := range slices.Compact([]string{s.label(&m.Endpoint), Dashed(m.Addr)}) {
		host := s.hosts[label]
		if host == nil {
			host = &node{}
			s.hosts[label] = host
		}
		if delta > 0 {
			host.members = append(host.members, m)
		} else {
			at := slices.IndexFunc(host.members, func(o member) bool { return o.Endpoint == m.Endpoint && slices.Equal(o.ports, m.ports) })
			host.members = slices.Delete(host.members, at, at+1)
		}
		if m.Ready {
			host.ready += delta
		}
		for _, set := range host.sets {
			set.apply(s, m, delta)
		}
		if len(host.members) == 0 {
			delete(s.hosts, label)
		}
	}
}

// buildHosts needs the write lock.
func (s *service) buildHosts() {
	if s.hosts != nil {
		return
	}
	s.hosts = map[string]*node{}
	for m := range s.endpoints() {
		s.applyToHosts(m, 1)
	}
}

func (s *service) endpoints() iter.Seq[member] {
	return func(yield func(member) bool) {
		for _, sl := range s.slices {
			for _, e := range sl.Endpoints {
				if !yield(member{e, sl.Ports}) {
					return
				}
			}
		}
	}
}

// membersOf yields what the name of n may list.
func (s *service) membersOf(n *node) iter.Seq[member] {
	switch {
	case n != &s.root:
		return slices.Values(n.members)
	case s.spec.Headless:
		return s.endpoints()
	}
	var virtual []member
	for _, addr := range s.spec.ClusterIPs {
		virtual = append(virtual, member{cluster.Endpoint{Addr: addr, Ready: true}, s.spec.Ports})
	}
	return slices.Values(virtual)
}

func (s *service) label(e *cluster.Endpoint) string { return HostLabel(e, s.index.opts.PodNames) }

// hostName returns the name of a host, or of the Service if label is empty.
func (s *service) hostName(label, zone string) string {
	if label == "" {
		return ServiceName(s.spec.Key, zone)
	}
	return label + "." + ServiceName(s.spec.Key, zone)
}

// namesUnready reports whether endpoints have their own names before they are ready.
func (s *service) namesUnready() bool { return s.spec.Headless && s.policy.UnreadyPodNames }

// diffSlices calls edit for each member that is in only one of two lists sorted by name.
func diffSlices(old, now []*cluster.Slice, edit func(member, int)) {
	for len(old) > 0 || len(now) > 0 {
		var before, after cluster.Slice
		switch {
		case len(old) > 0 && len(now) > 0 && old[0] == now[0]:
			old, now = old[1:], now[1:]
			continue
		case len(now) == 0 || (len(old) > 0 && old[0].Name < now[0].Name):
			before, old = *old[0], old[1:]
		case len(old) == 0 || now[0].Name < old[0].Name:
			after, now = *now[0], now[1:]
		default:
			before, after, old, now = *old[0], *now[0], old[1:], now[1:]
		}
		diffEndpoints(&before, &after, edit)
	}
}

func diffEndpoints(before, after *cluster.Slice, edit func(member, int)) {
	samePorts := slices.Equal(before.Ports, after.Ports)
	old, now := before.Endpoints, after.Endpoints
	for len(old) > 0 || len(now) > 0 {
		switch {
		case samePorts && len(old) > 0 && len(now) > 0 && old[0] == now[0]:
			old, now = old[1:], now[1:]
		case len(now) == 0 || (len(old) > 0 && old[0].Compare(now[0]) <= 0):
			edit(member{old[0], before.Ports}, -1)
			old = old[1:]
		default:
			edit(member{now[0], after.Ports}, 1)
			now = now[1:]
		}
	}
}

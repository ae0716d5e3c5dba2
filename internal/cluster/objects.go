// Package cluster holds what DNS needs of a Kubernetes cluster, and joins Services to their slices.
//
// Objects never change once they are in a Store. Their JSON form is the snapshot's format.
package cluster

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
)

// Key names an object.
type Key struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// ID returns the key of the object that embeds it.
func (k Key) ID() Key { return k }

func (k Key) String() string { return k.Namespace + "/" + k.Name }

// Compare orders keys by namespace, then name.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, o.Namespace), cmp.Compare(k.Name, o.Name))
}

// Port has a lower-case name and protocol. Number is 0 where the object gave none.
type Port struct {
	Name     string `json:"name,omitempty"`
	Protocol string `json:"protocol"`
	Number   uint16 `json:"number,omitempty"`
}

// Service is headless, an alias (ExternalName), or has cluster addresses.
type Service struct {
	Key
	UID          string       `json:"uid,omitempty"`
	Headless     bool         `json:"headless,omitempty"`
	ExternalName string       `json:"externalName,omitempty"` // fully qualified
	ClusterIPs   []netip.Addr `json:"clusterIPs,omitempty"`
	Ports        []Port       `json:"ports,omitempty"`
	// Annotations holds only those under AnnotationPrefix.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// AnnotationPrefix starts the name of every annotation that headless reads.
const AnnotationPrefix = "headless.dns/"

// Equal reports whether o would give the same answers.
func (s *Service) Equal(o *Service) bool {
	return s.Key == o.Key && s.UID == o.UID && s.Headless == o.Headless && s.ExternalName == o.ExternalName &&
		slices.Equal(s.ClusterIPs, o.ClusterIPs) && slices.Equal(s.Ports, o.Ports) && maps.Equal(s.Annotations, o.Annotations)
}

// Endpoint is one address of a slice's endpoint.
type Endpoint struct {
	Addr     netip.Addr `json:"addr"`
	Hostname string     `json:"hostname,omitempty"`
	Pod      string     `json:"pod,omitempty"` // empty unless it can be a DNS label
	Zone     string     `json:"zone,omitempty"`
	Ready    bool       `json:"ready,omitempty"`
}

// Compare orders endpoints by address first. It ignores readiness.
func (e Endpoint) Compare(o Endpoint) int {
	if c := e.Addr.Compare(o.Addr); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(e.Hostname, o.Hostname), cmp.Compare(e.Pod, o.Pod), cmp.Compare(e.Zone, o.Zone))
}

// Slice is an EndpointSlice.
type Slice struct {
	Key
	Service   string     `json:"service,omitempty"`
	OwnerUID  string     `json:"ownerUID,omitempty"` // of the Service that owns it, if one does
	FQDN      bool       `json:"fqdn,omitempty"`     // lists names, which have no defined meaning
	Ports     []Port     `json:"ports,omitempty"`
	Endpoints []Endpoint `json:"endpoints,omitempty"` // sorted by Compare
}

// ServiceKey names the Service that the slice is labelled for.
func (s *Slice) ServiceKey() Key { return Key{s.Namespace, s.Service} }

// BelongsTo is false for a slice left over from an earlier Service of the same name.
func (s *Slice) BelongsTo(svc *Service) bool {
	return svc.ExternalName == "" && (s.OwnerUID == "" || svc.UID == "" || s.OwnerUID == svc.UID)
}

// At returns the endpoints that have addr.
func (s *Slice) At(addr netip.Addr) []Endpoint {
	from, _ := slices.BinarySearchFunc(s.Endpoints, addr, func(e Endpoint, a netip.Addr) int { return e.Addr.Compare(a) })
	to := from
	for to < len(s.Endpoints) && s.Endpoints[to].Addr == addr {
		to++
	}
	return s.Endpoints[from:to]
}

// Equal reports whether o would give the same answers.
func (s *Slice) Equal(o *Slice) bool {
	return s.Key == o.Key && s.Service == o.Service && s.OwnerUID == o.OwnerUID && s.FQDN == o.FQDN &&
		slices.Equal(s.Ports, o.Ports) && slices.Equal(s.Endpoints, o.Endpoints)
}

// Namespace has an empty Key.Namespace.
type Namespace struct {
	Key
	Labels map[string]string `json:"labels,omitempty"`
}

// Equal reports whether o would give the same answers.
func (n *Namespace) Equal(o *Namespace) bool { return n.Key == o.Key && maps.Equal(n.Labels, o.Labels) }

// Pod is a pod that may ask, or be asked for. One that has finished has no Addrs.
type Pod struct {
	Key
	Addrs       []netip.Addr
	Labels      string // "k=v,k=v": a fraction of a map's size
	HostNetwork bool
	Deadline    int64 // Unix time by which a terminating pod is due to be gone; else 0
}

// Equal reports whether o would give the same answers.
func (p *Pod) Equal(o *Pod) bool {
	return p.Key == o.Key && p.Labels == o.Labels && p.HostNetwork == o.HostNetwork && p.Deadline == o.Deadline &&
		slices.Equal(p.Addrs, o.Addrs)
}

// Objects is a whole cluster, or a part of one.
type Objects struct {
	Services   []*Service
	Slices     []*Slice
	Namespaces []*Namespace
	Pods       []*Pod
}

// Kind is a set of object kinds.
type Kind uint32

// The kinds that a Store holds.
const (
	Services Kind = 1 << iota
	Slices
	Namespaces
	Pods
)

// Has reports whether k includes all of o.
func (k Kind) Has(o Kind) bool { return k&o == o }

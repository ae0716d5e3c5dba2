// Package trim converts Kubernetes objects to the plain types of package cluster.
//
// It applies the API server's defaults, because manifests come without them. What it cannot
// use costs only its own records, and is returned as a Problem.
package trim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unique"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/text"
)

// Problem is a part of an object that was left out.
type Problem struct {
	Field string // such as "endpoints[2].addresses[0]"
	Cause string
}

func (p Problem) Error() string { return p.Field + ": " + p.Cause }

type problems []Problem

func (ps *problems) add(field, value, cause string) {
	*ps = append(*ps, Problem{field, fmt.Sprintf("%q %s; it is left out", text.Clip(value, 80), cause)})
}

// Key returns an object's key.
func Key(obj metav1.Object) cluster.Key {
	return cluster.Key{Namespace: intern(obj.GetNamespace()), Name: obj.GetName()}
}

// Service converts a Service.
func Service(in *corev1.Service) (*cluster.Service, []Problem) {
	var ps problems
	out := &cluster.Service{Key: Key(in), UID: string(in.UID)}
	for name, value := range in.Annotations {
		if strings.HasPrefix(name, cluster.AnnotationPrefix) {
			if out.Annotations == nil {
				out.Annotations = map[string]string{}
			}
			out.Annotations[name] = value
		}
	}

	addrs, field := in.Spec.ClusterIPs, "spec.clusterIPs"
	if len(addrs) == 0 && in.Spec.ClusterIP != "" {
		addrs, field = []string{in.Spec.ClusterIP}, "spec.clusterIP"
	}
	switch {
	case in.Spec.Type == corev1.ServiceTypeExternalName:
		if isHostName(in.Spec.ExternalName) {
			out.ExternalName = dns.Fqdn(in.Spec.ExternalName)
		} else {
			ps.add("spec.externalName", in.Spec.ExternalName, "is not a DNS name")
		}
	case len(addrs) > 0 && addrs[0] == corev1.ClusterIPNone:
		out.Headless = true
	default:
		for _, written := range addrs {
			if addr, ok := parseAddr(written); ok {
				out.ClusterIPs = append(out.ClusterIPs, addr)
			} else {
				ps.add(field, written, "is not an IP address or None")
			}
		}
		for i, p := range in.Spec.Ports {
			out.Ports = ps.appendPort(out.Ports, "spec.ports", i, p.Name, p.Protocol, p.Port)
		}
	}
	return out, ps
}

// Slice converts an EndpointSlice. Like the kubernetes plugin, it keeps every address of an endpoint.
func Slice(in *discoveryv1.EndpointSlice) (*cluster.Slice, []Problem) {
	var ps problems
	out := &cluster.Slice{Key: Key(in), Service: in.Labels[discoveryv1.LabelServiceName]}
	for _, owner := range in.OwnerReferences {
		if owner.APIVersion == "v1" && owner.Kind == "Service" && owner.Name == out.Service {
			out.OwnerUID = string(owner.UID)
		}
	}
	if in.AddressType == discoveryv1.AddressTypeFQDN {
		out.FQDN = true
		ps.add("addressType", string(in.AddressType), "has no meaning in DNS")
		return out, ps
	}
	for i, p := range in.Ports {
		out.Ports = ps.appendPort(out.Ports, "ports", i, value(p.Name), value(p.Protocol), value(p.Port))
	}

	out.Endpoints = make([]cluster.Endpoint, 0, len(in.Endpoints))
	for i := range in.Endpoints {
		e := &in.Endpoints[i]
		// The controller has folded publishNotReadyAddresses into ready, and unknown counts as ready.
		plain := cluster.Endpoint{Ready: e.Conditions.Ready == nil || *e.Conditions.Ready, Zone: intern(strings.ToLower(value(e.Zone)))}
		if name := value(e.Hostname); IsLabel(name) {
			plain.Hostname = name
		} else if name != "" {
			ps.add(fmt.Sprintf("endpoints[%d].hostname", i), name, "is not a lower-case DNS label")
		}
		if e.TargetRef != nil && IsLabel(e.TargetRef.Name) {
			plain.Pod = e.TargetRef.Name
		}
		for j, written := range e.Addresses {
			var ok bool
			if plain.Addr, ok = parseAddr(written); ok {
				out.Endpoints = append(out.Endpoints, plain)
			} else {
				ps.add(fmt.Sprintf("endpoints[%d].addresses[%d]", i, j), written, "is not an IP address")
			}
		}
	}
	slices.SortStableFunc(out.Endpoints, cluster.Endpoint.Compare)
	return out, ps
}

// Mirror converts legacy Endpoints to slices, one for each subset, as the mirroring controller would.
func Mirror(in *corev1.Endpoints) ([]*cluster.Slice, []Problem) {
	if in.Labels[discoveryv1.LabelSkipMirror] == "true" {
		return nil, nil
	}
	var out []*cluster.Slice
	var ps []Problem
	for i, subset := range in.Subsets {
		mirror := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{
			Namespace: in.Namespace,
			Name:      fmt.Sprintf("%s/%d", in.Name, i), // no real slice has a slash
			Labels:    map[string]string{discoveryv1.LabelServiceName: in.Name},
		}}
		for _, p := range subset.Ports {
			mirror.Ports = append(mirror.Ports, discoveryv1.EndpointPort{Name: &p.Name, Protocol: &p.Protocol, Port: &p.Port})
		}
		for j, a := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			mirror.Endpoints = append(mirror.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{a.IP}, Hostname: &a.Hostname, TargetRef: a.TargetRef,
				Conditions: discoveryv1.EndpointConditions{Ready: new(j < len(subset.Addresses))},
			})
		}
		slice, found := Slice(mirror)
		out = append(out, slice)
		for _, p := range found {
			ps = append(ps, Problem{fmt.Sprintf("subsets[%d]", i), p.Cause})
		}
	}
	return out, ps
}

// Namespace converts a Namespace.
func Namespace(in *corev1.Namespace) (*cluster.Namespace, []Problem) {
	all := labels.Merge(in.Labels, labels.Set{corev1.LabelMetadataName: in.Name})
	return &cluster.Namespace{Key: cluster.Key{Name: in.Name}, Labels: all}, nil
}

// Pod converts a Pod.
func Pod(in *corev1.Pod) (*cluster.Pod, []Problem) {
	var ps problems
	out := &cluster.Pod{Key: Key(in), Labels: labels.Set(in.Labels).String(), HostNetwork: in.Spec.HostNetwork}
	if in.DeletionTimestamp != nil {
		out.Deadline = in.DeletionTimestamp.Unix()
	}
	// A finished pod keeps its address in its status, though another pod may have it by now.
	if in.Status.Phase == corev1.PodSucceeded || in.Status.Phase == corev1.PodFailed {
		return out, nil
	}
	ips := in.Status.PodIPs
	if len(ips) == 0 && in.Status.PodIP != "" {
		ips = []corev1.PodIP{{IP: in.Status.PodIP}}
	}
	for _, ip := range ips {
		if addr, ok := parseAddr(ip.IP); ok {
			out.Addrs = append(out.Addrs, addr)
		} else {
			ps.add("status", ip.IP, "is not an IP address")
		}
	}
	return out, ps
}

func (ps *problems) appendPort(ports []cluster.Port, field string, i int, name string, protocol corev1.Protocol, number int32) []cluster.Port {
	proto := strings.ToLower(string(cmp.Or(protocol, corev1.ProtocolTCP)))
	switch {
	case name != "" && !IsLabel(name):
		ps.add(fmt.Sprintf("%s[%d].name", field, i), name, "is not a lower-case DNS label")
	case proto != "tcp" && proto != "udp" && proto != "sctp":
		ps.add(fmt.Sprintf("%s[%d].protocol", field, i), string(protocol), "is not TCP, UDP or SCTP")
	case number < 0 || number > 65535:
		ps.add(fmt.Sprintf("%s[%d].port", field, i), fmt.Sprint(number), "is not a port number")
	default:
		return append(ports, cluster.Port{Name: intern(name), Protocol: intern(proto), Number: uint16(number)})
	}
	return ports
}

func parseAddr(s string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(s)
	return addr.Unmap(), err == nil && addr.Zone() == ""
}

// IsLabel reports whether s is an RFC 1123 label. apimachinery's check is a regular
// expression, which is too slow to run twice for each endpoint of a relist.
func IsLabel(s string) bool {
	return s != "" && len(s) <= 63 && s[0] != '-' && s[len(s)-1] != '-' && !strings.ContainsFunc(s, func(r rune) bool { return !isLabelRune(r) })
}

func isLabelRune(r rune) bool { return r == '-' || (r >= 'a' && r <= 'z') || (r >= '0' && r <= '9') }

// isHostName is stricter than the API server, which lets through an IP address and labels over 63 bytes.
func isHostName(s string) bool {
	_, isAddr := parseAddr(s)
	_, fits := dns.IsDomainName(s)
	return fits && !isAddr && s != "." && len(dns.Fqdn(s)) <= 254 &&
		!strings.ContainsFunc(strings.ToLower(s), func(r rune) bool { return !isLabelRune(r) && r != '.' && r != '_' })
}

// intern shares the strings that many objects repeat.
func intern(s string) string {
	if s == "" {
		return ""
	}
	return unique.Make(s).Value()
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

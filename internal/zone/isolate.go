package zone

import (
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
)

// visible reports whether the client may know that the Service exists. It fails closed:
// while two pods claim the client's address, both must be allowed.
func (s *service) visible(q *Query) bool {
	x := s.index
	if !x.opts.Isolate || !s.spec.Headless {
		return true
	}
	if q.Anonymous || !x.complete() {
		return false
	}
	known := false
	for _, p := range x.store.PodsAt(q.Client) {
		switch {
		case p.Deadline != 0 && time.Now().Unix() > p.Deadline:
			// Overdue: its address may be another pod's by now.
		case p.HostNetwork, !s.admits(p.Namespace):
			// A node's address says nothing about which of its pods is asking.
			return false
		default:
			known = true
		}
	}
	return known
}

func (s *service) admits(namespace string) bool {
	return namespace == s.spec.Namespace || slices.Contains(s.index.opts.Trusted, namespace) ||
		slices.Contains(s.policy.VisibleTo, namespace) || slices.Contains(s.policy.VisibleTo, "*")
}

// ClientPod returns the pod with addr under "pods verified", or nil.
func (x *Index) ClientPod(addr netip.Addr) *cluster.Pod {
	if x.opts.Pods != PodsVerified {
		return nil
	}
	var found *cluster.Pod
	for _, p := range x.store.PodsAt(addr) {
		if x.selects(p) && (found == nil || found.Deadline != 0) {
			found = p
		}
	}
	return found
}

// selects applies the labels option to a pod. The watch cannot: isolation has to know every pod.
func (x *Index) selects(p *cluster.Pod) bool {
	return x.opts.Labels == nil || x.opts.Labels.Matches(PodLabels(p))
}

// PodLabels returns the labels of p.
func PodLabels(p *cluster.Pod) labels.Set {
	set, _ := labels.ConvertSelectorToLabelsMap(p.Labels) // the API server has validated them
	return set
}

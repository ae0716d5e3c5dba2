package headless

import (
	"slices"
	"strings"

	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"
)

// AutoPath implements autopath.AutoPather: the search path of the pod that asks, or nil.
func (h *handler) AutoPath(state request.Request) []string {
	origin, _ := h.index.Zone(state.Name())
	client, _ := clientOf(state.W)
	pod := h.index.ClientPod(client)
	if origin == "" || pod == nil {
		return nil
	}
	services := "svc." + strings.TrimPrefix(origin, ".")
	return slices.Concat([]string{pod.Namespace + "." + services, services, origin}, h.search, []string{""})
}

// ownSearchPath returns the node's search domains, which kubelet appends to every pod's.
func ownSearchPath() []string {
	resolv, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return nil // then the node has none
	}
	plugin.Zones(resolv.Search).Normalize()
	return resolv.Search
}

package headless

import (
	"context"

	"github.com/coredns/coredns/plugin/metadata"
	"github.com/coredns/coredns/request"

	"github.com/headless-dns/headless/internal/zone"
)

// Metadata implements metadata.Provider. The labels keep the kubernetes plugin's names, so that
// rules and log formats work unchanged. Beside that plugin, it sets them itself.
func (h *handler) Metadata(ctx context.Context, state request.Request) context.Context {
	if h.beside {
		return ctx
	}
	set := func(label, value string) {
		metadata.SetValueFunc(ctx, "kubernetes/"+label, func() string { return value })
	}
	client, _ := clientOf(state.W)
	if pod := h.index.ClientPod(client); pod != nil {
		set("client-namespace", pod.Namespace)
		set("client-pod-name", pod.Name)
		for key, value := range zone.PodLabels(pod) {
			set("client-label/"+key, value)
		}
	}

	at, rest := zone.Match(h.cfg.Zones, state.Name())
	if at < 0 {
		return ctx
	}
	name := zone.ParseName(rest, h.cfg.Zonal)
	if name.Invalid {
		set("parse-error", "invalid query name")
		return ctx
	}
	if name.Namespace == "" {
		name.Kind = "" // as the kubernetes plugin has it for svc.ZONE
	}
	set("kind", name.Kind)
	set("namespace", name.Namespace)
	set("service", name.Service)
	set("endpoint", name.Host)
	set("port-name", name.Port)
	set("protocol", name.Protocol)
	if h.cfg.Zonal {
		set("zone", name.Topology)
	}
	return ctx
}

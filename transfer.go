package headless

import (
	"context"
	"errors"

	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/zone"
)

// serveTransfer hands a request to the transfer plugin, which would itself pass a zone that it lacks on to forward.
func (h *handler) serveTransfer(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	configured, ok := h.block.Handler("transfer").(*transfer.Transfer)
	if !ok {
		return refuse(ctx, w, r)
	}
	last := *configured
	last.Next = plugin.HandlerFunc(refuse)
	return last.ServeDNS(ctx, w, r)
}

// Transfer implements transfer.Transferer. An IXFR gets the whole zone, or the SOA alone if it is up to date.
func (h *handler) Transfer(name string, serial uint32) (<-chan []dns.RR, error) {
	soa, records, err := h.index.Transfer(name)
	if errors.Is(err, zone.ErrNotOurs) {
		return nil, transfer.ErrNotAuthoritative
	}
	if err != nil {
		return nil, err
	}
	out := make(chan []dns.RR)
	go func() {
		defer close(out)
		out <- []dns.RR{soa}
		if serial == soa.Serial {
			return
		}
		for rrs := range records {
			out <- rrs
		}
		out <- []dns.RR{soa}
	}()
	return out, nil
}

package headless

import (
	"errors"

	"github.com/coredns/coredns/plugin/transfer"
	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/zone"
)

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

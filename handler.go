package headless

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/metrics"
	"github.com/headless-dns/headless/internal/zone"
)

// handler is a stanza's place in one plugin chain.
type handler struct {
	*stanza
	next plugin.Handler
}

// behindCache marks the context of a query that was passed on towards a cache.
type behindCache struct{}

// Name implements plugin.Handler.
func (h *handler) Name() string { return pluginName }

// ServeDNS implements plugin.Handler.
func (h *handler) ServeDNS(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	question := &r.Question[0]
	if r.Opcode != dns.OpcodeQuery || (question.Qclass != dns.ClassINET && question.Qclass != dns.ClassANY) ||
		question.Qtype == dns.TypeAXFR || question.Qtype == dns.TypeIXFR {
		return h.serveOdd(ctx, w, r)
	}

	q := zone.Query{Name: question.Name, Type: question.Qtype}
	var stream bool
	q.Client, stream = clientOf(w)
	q.Room, q.StreamRoom = h.room(r, stream)
	// A plugin behind the cache that follows a CNAME asks as its client, and all clients get the result.
	q.Anonymous = h.cfg.Isolate && ctx.Value(behindCache{}) != nil

	var result zone.Result
	h.index.Resolve(&q, &result)
	if result.Changed != nil {
		h.hold(ctx, &q, &result)
	}
	switch result.Outcome {
	case zone.Pass:
		return h.pass(ctx, h.next, w, r)
	case zone.Alias:
		lookUpTarget(ctx, request.Request{W: w, Req: r}, &result)
	case zone.NoName, zone.Interior:
		if !result.Lingering && len(h.cfg.Fall.Zones) > 0 && h.cfg.Fall.Through(strings.ToLower(q.Name)) {
			return h.fallThrough(ctx, w, r)
		}
	default:
	}
	// Success says that the reply is written, whatever its rcode.
	return dns.RcodeSuccess, w.WriteMsg(reply(r, &q, &result))
}

func (h *handler) fallThrough(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	if h.bypass != nil {
		return h.pass(ctx, h.bypass, w, r)
	}
	return h.pass(ctx, h.next, w, r)
}

func (h *handler) pass(ctx context.Context, next plugin.Handler, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	if h.guarded {
		ctx = context.WithValue(ctx, behindCache{}, true)
	}
	return plugin.NextOrFailure(pluginName, next, ctx, w, r)
}

// serveOdd handles all but ordinary queries. In a zone that is served whole, they must not reach forward.
func (h *handler) serveOdd(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	question := r.Question[0]
	name, whole := h.index.Zone(question.Name)
	switch {
	case !whole && question.Qclass != dns.ClassINET && name != "":
		// The sibling ignores the class, and would answer with records of class IN.
	case !whole:
		return h.pass(ctx, h.next, w, r)
	case r.Opcode == dns.OpcodeQuery && question.Qclass == dns.ClassINET:
		return h.serveTransfer(ctx, w, r)
	case r.Opcode != dns.OpcodeQuery && h.cfg.Fall.Through(strings.ToLower(question.Name)):
		return h.fallThrough(ctx, w, r)
	}
	return refuse(ctx, w, r)
}

// refuse has the server write the reply.
func refuse(_ context.Context, _ dns.ResponseWriter, r *dns.Msg) (int, error) {
	metrics.Reply(r.Question[0].Qtype, metrics.Refused, false, false)
	if r.Opcode != dns.OpcodeQuery {
		return dns.RcodeNotImplemented, nil
	}
	return dns.RcodeRefused, nil
}

// clientOf returns the client's address, and whether a reply may take 64 KiB.
func clientOf(w dns.ResponseWriter) (addr netip.Addr, stream bool) {
	var ip net.IP
	switch remote := w.RemoteAddr().(type) {
	case *net.UDPAddr:
		ip = remote.IP
	case *net.TCPAddr:
		ip, stream = remote.IP, true
	}
	addr, _ = netip.AddrFromSlice(ip)
	return addr.Unmap(), stream
}

package headless

import (
	"context"

	"github.com/coredns/coredns/plugin/pkg/upstream"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/zone"
)

// maxAliases bounds a chain of ExternalNames, which may be a loop.
const maxAliases = 10

// aliasDepth counts the aliases that a lookup is already inside of, since it may come back through another plugin.
type aliasDepth struct{}

// follow adds the records of an ExternalName's target to result. As in the kubernetes plugin, a target in
// the cluster that has none gives NODATA; that also makes a hidden target look like an absent one.
func (h *handler) follow(ctx context.Context, w dns.ResponseWriter, r *dns.Msg, q *zone.Query, result *zone.Result) {
	chain, next, target := result.Answer, *q, *result
	next.Whole = true
	for depth, _ := ctx.Value(aliasDepth{}).(int); target.Outcome == zone.Alias && depth < maxAliases; depth++ {
		alias := chain[len(chain)-1].(*dns.CNAME)
		size := dns.Len(alias)
		next.Name, next.Room, next.StreamRoom = alias.Target, next.Room-size, next.StreamRoom-size
		h.index.Resolve(&next, &target)
		if target.Changed != nil {
			h.hold(ctx, &next, &target)
		}
		if target.Outcome == zone.Pass {
			ctx = context.WithValue(ctx, aliasDepth{}, depth+1)
			target = lookUp(ctx, request.Request{W: w, Req: r}, &next)
			target.Stale = result.Stale
		}
		chain = append(chain, target.Answer...)
	}

	switch target.Outcome {
	case zone.Answered:
		*result = target
		result.Answer = chain
	case zone.Unknown:
		*result = target
	default:
		*result = zone.Result{Outcome: zone.NoData, SOA: h.index.SOA(q.Name), Why: target.Why, Stale: result.Stale}
	}
}

// lookUp asks the whole server for a name outside the cluster. If that fails, the CNAME stands alone.
func lookUp(ctx context.Context, state request.Request, q *zone.Query) zone.Result {
	found := zone.Result{Outcome: zone.Answered}
	if m, err := upstream.New().Lookup(ctx, state, q.Name, q.Type); err == nil && m != nil {
		found.Answer, found.Truncated = m.Answer, m.Truncated
	}
	return found
}

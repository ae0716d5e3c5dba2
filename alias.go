package headless

import (
	"context"

	"github.com/coredns/coredns/plugin/pkg/upstream"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/zone"
)

// aliasDepth counts the lookups that a query is inside of: a target may lead back here through another plugin.
type aliasDepth struct{}

// lookUpTarget asks the whole server for the outside name that result's CNAMEs lead to.
// If that fails they stand alone, as in the kubernetes plugin.
func lookUpTarget(ctx context.Context, state request.Request, result *zone.Result) {
	depth, _ := ctx.Value(aliasDepth{}).(int)
	if depth++; depth >= zone.MaxAliases {
		return
	}
	target := result.Answer[len(result.Answer)-1].(*dns.CNAME).Target
	m, err := upstream.New().Lookup(context.WithValue(ctx, aliasDepth{}, depth), state, target, state.QType())
	if err == nil && m != nil {
		result.Answer, result.Truncated = append(result.Answer, m.Answer...), m.Truncated
	}
}

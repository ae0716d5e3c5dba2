package zone

import "github.com/miekg/dns"

// MaxAliases bounds a chain of ExternalNames, which may be a loop.
const MaxAliases = 10

func (s *service) alias(q *Query, name *Name, r *Result) {
	if name.Host != "" || name.Port != "" || name.Protocol != "" || name.Topology != "" {
		r.Outcome = NoName
		return
	}
	r.Outcome = Alias
	if q.Type == dns.TypeCNAME {
		r.Outcome = Answered
	}
	r.Answer = []dns.RR{&dns.CNAME{Hdr: header(q.Name, dns.TypeCNAME, s.policy.TTL), Target: s.spec.ExternalName}}
}

// follow goes along r's CNAME for as long as it stays in the cluster. As in the kubernetes plugin, a
// target there without records gives NODATA; that also makes a hidden target look like an absent one.
func (x *Index) follow(q *Query, r *Result) {
	next, target := *q, Result{Outcome: Alias}
	next.whole = true
	for target.Outcome == Alias && len(r.Answer) <= MaxAliases {
		alias := r.Answer[len(r.Answer)-1].(*dns.CNAME)
		size := dns.Len(alias)
		next.Name, next.Room, next.StreamRoom = alias.Target, next.Room-size, next.StreamRoom-size
		x.resolveName(&next, &target)
		r.Answer = append(r.Answer, target.Answer...)
	}

	switch target.Outcome {
	case Pass:
	case Answered:
		target.Answer = r.Answer
		*r = target
	case Unknown:
		*r = target
	default:
		at, _ := Match(x.opts.Zones, q.lower)
		*r = Result{Outcome: NoData, SOA: x.soa(&x.origins[at]), Stale: r.Stale, Why: target.Why, Changed: target.Changed, Wait: target.Wait}
	}
}

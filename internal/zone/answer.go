package zone

import (
	"strings"
	"time"

	"github.com/miekg/dns"
)

const cutReportEvery = 10 * time.Minute

// resolve answers a name at or under the Service.
func (s *service) resolve(q *Query, zone string, name *Name, shared bool, r *Result) {
	if s.read(q, zone, name, shared, r) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer(q, zone, name, shared, true, r)
}

func (s *service) read(q *Query, zone string, name *Name, shared bool, r *Result) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.answer(q, zone, name, shared, false, r)
}

// answer fills r. It returns false if something has to be built first and build is not set.
func (s *service) answer(q *Query, zone string, name *Name, shared, build bool, r *Result) bool {
	switch {
	case shared && !s.claimed():
		return true
	case !s.visible(q), s.ignored():
		r.Outcome = NoName
		return true
	case name.Invalid:
		s.deny(r, NoName, "too many labels; want HOST or _PORT._PROTO before the Service")
		return true
	case s.spec.ExternalName != "":
		s.alias(q, name, r)
		return true
	}

	n := &s.root
	if name.Host != "" {
		if s.hosts == nil && !build {
			return false
		}
		s.buildHosts()
		n = s.hosts[name.Host]
	}
	if !s.exists(name, n, r) {
		if s.spec.Headless && (r.Outcome == NoName || !s.summary.anyReady()) {
			r.Changed, r.Wait = s.changed, s.policy.Wait
		}
		return true
	}
	if q.Type != dns.TypeA && q.Type != dns.TypeAAAA && q.Type != dns.TypeSRV {
		s.deny(r, NoData, "only A, AAAA and SRV records exist at this name")
		return true
	}

	sel := selector{qtype: q.Type, zone: zone, port: name.Port, protocol: name.Protocol}
	if s.summary.topologies[name.Topology] > 0 {
		sel.topology = name.Topology
	}
	t := n.set(&sel)
	if t == nil {
		if !build {
			return false
		}
		t = s.buildSet(n, strings.Clone(name.Host), sel)
	}
	s.reply(q, t, n, r)
	return true
}

func (s *service) reply(q *Query, t *set, n *node, r *Result) {
	switch {
	case len(t.rrs) == 0:
		s.deny(r, NoData, s.whyEmpty(q.Type, n))
		return
	case q.Type == dns.TypeSRV:
		t.fitServices(q, &s.policy, r)
	default:
		t.fitAddresses(q, &s.policy, r)
	}
	r.Outcome = Answered
	if q.Name != t.owner {
		rename(r.Answer, q.Name)
	}
	if r.cut {
		now, last := time.Now().Unix(), s.cutReported.Load()
		if now-last >= int64(cutReportEvery.Seconds()) && s.cutReported.CompareAndSwap(last, now) {
			s.index.report.Cut(t.owner, t.qtype, len(r.Answer), len(t.rrs))
		}
	}
}

// claimed reports whether the Service's names are answered here rather than by a sibling.
func (s *service) claimed() bool {
	if s.spec.Headless {
		return !s.summary.fqdn
	}
	return s.index.lingeringNames.has(s.spec.Key)
}

// ignored reports whether a Service that is not headless has no names at all.
func (s *service) ignored() bool {
	if s.spec.Headless || s.spec.ExternalName != "" {
		return false
	}
	return len(s.spec.ClusterIPs) == 0 || (s.index.opts.IgnoreEmpty && !s.summary.anyReady())
}

// exists reports whether the name, whose node is n, can have records. If not, it fills r with the denial.
func (s *service) exists(name *Name, n *node, r *Result) bool {
	u := &s.summary
	zonal := s.index.opts.Zonal && s.spec.Headless
	switch {
	case name.Host != "":
		switch {
		case n != nil && (n.ready > 0 || s.namesUnready()):
			return true
		case n != nil:
			s.deny(r, NoName, name.Host, " is not ready")
		case name.Host == "_zone" && zonal:
			s.deny(r, NoData, "want ZONE.pin._zone or ZONE.prefer._zone")
		case len(name.Host) > 1 && name.Host[0] == '_' && offers(u.ports, "", name.Host[1:]):
			s.deny(r, NoData, "want _PORT before the protocol; ", u.portList) // RFC 8020
		default:
			s.deny(r, NoName, "no endpoint named ", name.Host, "; ", u.state)
		}
	case name.Topology != "":
		switch {
		case !s.spec.Headless:
			r.Outcome = NoName
		case u.topologies[name.Topology] > 0 || (name.Prefer && u.anyReady()):
			return true
		default:
			s.deny(r, NoData, "no ready endpoint in zone ", name.Topology, "; ", u.state)
		}
	case zonal && name.Protocol == "zone" && (name.Port == "pin" || name.Port == "prefer"):
		s.deny(r, NoData, "want ZONE.pin._zone or ZONE.prefer._zone")
	case s.spec.Headless && !u.anyReady():
		outcome := NoName
		if name.Port == "" && name.Protocol == "" && s.namesUnready() && u.anyListed() {
			outcome = NoData // NXDOMAIN would deny the pods' names below it too (RFC 8020)
		}
		s.deny(r, outcome, u.state)
	case offers(u.ports, name.Port, name.Protocol):
		return true
	case name.Port != "" && !offers(u.ports, name.Port, ""):
		s.deny(r, NoName, "no port named ", name.Port, "; ", u.portList)
	default:
		s.deny(r, NoName, "no such port over ", name.Protocol, "; ", u.portList)
	}
	return false
}

func (s *service) whyEmpty(qtype uint16, n *node) string {
	switch {
	case qtype == dns.TypeA:
		return "no IPv4 address; ask for AAAA"
	case qtype == dns.TypeAAAA:
		return "no IPv6 address; ask for A"
	case n != &s.root && n.ready == 0:
		return "not ready, so it has an address but no SRV record"
	case s.longReported:
		return "the endpoints' names are over 255 bytes"
	}
	return "no port with a number"
}

// deny joins why from words that were prepared when the Service changed, and the question's own labels.
func (s *service) deny(r *Result, outcome Outcome, why ...string) {
	r.Outcome = outcome
	if s.spec.Headless {
		r.Why = strings.Join(why, "")
	}
}

package headless

import (
	"strings"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/metrics"
	"github.com/headless-dns/headless/internal/text"
	"github.com/headless-dns/headless/internal/zone"
)

// Bytes on the wire.
const (
	headerSize   = 12
	questionTail = 4 // type and class
	errorOption  = 6 // an Extended DNS Error without text
	soaSize      = 2 + 10 + len("ns.dns.") + 2 + len("hostmaster.") + 2 + 20

	maxWhy = 120
)

// room returns how many bytes a reply's records may take as the query came, and over TCP.
func (s *stanza) room(r *dns.Msg, stream bool) (room, streamRoom int) {
	size, used := dns.MinMsgSize, headerSize+nameSize(r.Question[0].Name)+questionTail+s.slack
	if opt := r.IsEdns0(); opt != nil {
		// Room for the mark of a stale answer is always kept, so that replicas agree on an SRV subset.
		size, used = max(size, int(opt.UDPSize())), used+dns.Len(opt)+errorOption
	}
	if stream {
		size = dns.MaxMsgSize
	} else {
		size = min(size, maxDatagram)
	}
	return size - used, dns.MaxMsgSize - used
}

// nameSize returns the bytes that a name takes uncompressed.
func nameSize(name string) int {
	if !strings.Contains(name, `\`) {
		return len(name) + 1
	}
	size, _ := dns.PackDomainName(name, make([]byte, len(name)+1), 0, nil, false) // it came off the wire
	return size
}

// maxDatagram is the most that UDP over IPv4 carries; a client may advertise more.
const maxDatagram = 65535 - 20 - 8

// message lets a reply and its question be one allocation.
type message struct {
	dns.Msg
	question [1]dns.Question
}

// reply makes and counts the reply to r. Nothing in it but the records is shared.
func reply(r *dns.Msg, q *zone.Query, result *zone.Result) *dns.Msg {
	m := &message{question: [1]dns.Question{r.Question[0]}}
	m.Question = m.question[:]
	m.Id, m.RecursionDesired, m.CheckingDisabled = r.Id, r.RecursionDesired, r.CheckingDisabled
	m.Response, m.Authoritative, m.Truncated = true, true, result.Truncated
	m.Answer, m.Extra = result.Answer, result.Extra

	kind := metrics.Answer
	switch result.Outcome {
	case zone.NoData, zone.Interior:
		kind, m.Ns = metrics.NoData, []dns.RR{result.SOA}
	case zone.NoName:
		kind, m.Ns, m.Rcode = metrics.NXDomain, []dns.RR{result.SOA}, dns.RcodeNameError
	case zone.Unknown:
		kind, m.Authoritative, m.Rcode = metrics.ServFail, false, dns.RcodeServerFailure
	default:
	}
	metrics.Reply(q.Type, kind, result.Partial, result.Truncated)
	if result.Stale {
		metrics.StaleAnswers.Inc()
	}
	// A reply may have an OPT only if the query had one (RFC 6891, section 7).
	if (result.Stale || result.Why != "" || result.Outcome == zone.Unknown) && r.IsEdns0() != nil {
		m.Extra = append(m.Extra, extendedErrors(q, result))
	}
	return &m.Msg
}

// extendedErrors returns an OPT with the reply's Extended DNS Errors (RFC 8914). CoreDNS fills in its size and flags.
func extendedErrors(q *zone.Query, result *zone.Result) *dns.OPT {
	opt := &dns.OPT{Hdr: dns.RR_Header{Name: ".", Rrtype: dns.TypeOPT}}
	add := func(code uint16, why string) {
		opt.Option = append(opt.Option, &dns.EDNS0_EDE{InfoCode: code, ExtraText: why})
	}
	if result.Outcome == zone.Unknown {
		add(dns.ExtendedErrorCodeNotReady, "the cluster has not synced")
	}
	if result.Stale {
		add(dns.ExtendedErrorCodeStaleAnswer, "")
	}
	if result.Why != "" {
		room := q.Room - errorOption - soaSize - len(result.SOA.Hdr.Name)
		if why := text.Clip(result.Why, min(maxWhy, room)); why != "" {
			add(dns.ExtendedErrorCodeOther, why)
		}
	}
	return opt
}

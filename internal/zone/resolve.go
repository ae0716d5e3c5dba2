package zone

import (
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// Query is a question, who asks it, and how much room its reply has.
type Query struct {
	Name   string // as asked
	Type   uint16
	Client netip.Addr
	// Room is how many bytes the records may take. StreamRoom is what they could take over TCP.
	Room, StreamRoom int
	// Anonymous makes isolation treat the client as unknown.
	Anonymous bool

	lower string
	whole bool // answer even where a sibling would
}

// Outcome is what became of a Query.
type Outcome uint8

// The outcomes.
const (
	Pass     Outcome = iota // another plugin's name
	Answered                // Answer has the records
	Alias                   // Answer has CNAMEs that lead out of the cluster
	NoData                  // the name exists without this type
	NoName                  // the name does not exist
	Interior                // part of a reverse name: names may exist below it
	Unknown                 // too little has synced to say
)

// Result is the reply to a Query. Its slices are the caller's; its records are shared and must not be changed.
type Result struct {
	Outcome       Outcome
	Truncated     bool // TCP would give more
	Partial       bool // Answer is a window or subset
	Stale         bool // from a snapshot
	Lingering     bool // a removed name, of which the sibling may still have a stale answer
	cut           bool // by size, not by choice
	Answer, Extra []dns.RR
	SOA           *dns.SOA // for a denial
	Why           string   // for a denial at or under a headless Service

	// Changed is set if a denial may be held for Wait. It closes when the Service changes.
	Changed <-chan struct{}
	Wait    time.Duration
}

// Resolve answers q into r. Each call that returns several records is a step of the client's rotation.
func (x *Index) Resolve(q *Query, r *Result) {
	if x.resolveName(q, r); r.Outcome == Alias {
		x.follow(q, r)
	}
}

func (x *Index) resolveName(q *Query, r *Result) {
	*r = Result{}
	q.lower = strings.ToLower(q.Name)
	at, rest := Match(x.names, q.lower)
	if at < 0 || at >= len(x.origins) {
		return
	}
	o := &x.origins[at]
	shared := o.shared && !q.whole

	// Read before the data: a denial made just before a sync must not pass for a certain one.
	complete, live := x.complete(), x.live()
	switch {
	case !live && !x.store.Restored():
		r.Outcome = Unknown
	case rest != "" && IsReverse(q.lower):
		x.resolveReverse(q, shared, r)
	default:
		x.resolveForward(q, o, rest, shared, r)
	}

	if r.Outcome == NoName && !complete {
		*r = Result{Outcome: Unknown}
	}
	switch r.Outcome {
	case Unknown:
		if shared {
			r.Outcome = Pass
		}
	case NoData, NoName, Interior:
		r.SOA, r.Stale = x.soa(o), !live
	case Answered, Alias:
		r.Stale = !live
	case Pass:
	}
}

func (x *Index) resolveForward(q *Query, o *origin, rest string, shared bool, r *Result) {
	name := ParseName(rest, x.opts.Zonal)
	if name.Kind != "svc" || name.Service == "" {
		if !shared {
			x.resolveOther(q, o, rest, &name, r)
		}
		return
	}
	s := x.find(name.Key())
	switch {
	case s != nil:
		s.resolve(q, o.name, &name, shared, r)
	case !shared:
		r.Outcome = NoName
	case x.lingeringNames.has(name.Key()):
		r.Outcome, r.Lingering = NoName, true
	}
}

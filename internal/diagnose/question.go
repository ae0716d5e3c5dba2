package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/text"
	"github.com/headless-dns/headless/internal/zone"
)

// Question is a fully qualified name, taken apart as the server does.
type Question struct {
	Name  string
	Addr  netip.Addr // of a reverse name
	Parts zone.Name
	zone  string // empty if the server does not have it
}

// Readings returns what written can mean in a pod of the given namespace, in the order of its search path.
func (w *World) Readings(written, namespace string) ([]Question, error) {
	if addr, err := netip.ParseAddr(written); err == nil {
		written, _ = dns.ReverseAddr(addr.WithZone("").String()) // fails only on a bad address
	}
	name := dns.Fqdn(strings.ToLower(written))
	if _, ok := dns.IsDomainName(name); !ok || name == "." || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' || r == '/' }) {
		return nil, fmt.Errorf("%q is neither a DNS name nor an address; leave out any scheme and port", text.Clip(written, 80))
	}
	origin := w.Config.Forward()[0]
	inZone := func(labels string) Question { return w.question(labels + strings.TrimPrefix(origin, ".")) }
	switch whole := w.question(name); {
	case strings.HasSuffix(name, ".svc."):
		return []Question{inZone(name)}, nil
	case whole.zone != "", whole.Addr.IsValid(), strings.HasSuffix(written, "."), strings.Contains(name, ".svc."):
		return []Question{whole}, nil
	case dns.CountLabel(name) == 1:
		return []Question{inZone(name + namespace + ".svc.")}, nil
	}
	return []Question{inZone(name + namespace + ".svc."), inZone(name + "svc.")}, nil
}

func (w *World) question(name string) Question {
	q := Question{Name: name}
	if prefix, ok := zone.ParseReverse(name); ok && prefix.IsSingleIP() {
		q.Addr = prefix.Addr()
	}
	if at, rest := zone.Match(w.Config.Zones, name); at >= 0 {
		q.zone, q.Parts = w.Config.Zones[at], zone.ParseName(rest, w.Config.Zonal)
	}
	return q
}

// Likeliest returns the reading that comes closest to a Service.
func (w *World) Likeliest(readings []Question) Question {
	closeness := func(q Question) int {
		switch key := q.Parts.Key(); {
		case w.service(key) != nil:
			return 3
		case slices.Contains(names(w.Services), key.Name):
			return 2
		case nearest(key.Name, names(w.servicesIn(key.Namespace))) != "":
			return 1
		}
		return 0
	}
	return slices.MaxFunc(readings, func(a, b Question) int { return cmp.Compare(closeness(a), closeness(b)) })
}

// DefaultType returns the type that a client would ask of q.
func (q Question) DefaultType() uint16 {
	switch {
	case q.Addr.IsValid():
		return dns.TypePTR
	case strings.HasPrefix(q.Name, "_"):
		return dns.TypeSRV
	}
	return dns.TypeA
}

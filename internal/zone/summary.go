package zone

import (
	"slices"
	"strconv"
	"strings"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/text"
)

// summary says which of a Service's names exist, and has the words for those that do not.
type summary struct {
	total, ready [2]int         // addresses: IPv4, IPv6
	topologies   map[string]int // ready addresses in each topology zone, with zonal
	ports        []cluster.Port // that a ready endpoint serves
	fqdn         bool

	state    string // "3 endpoints, none ready"
	portList string // "has http, grpc"
}

func (u *summary) count(e *cluster.Endpoint, delta int, zonal bool) {
	family := 0
	if e.Addr.Is6() {
		family = 1
	}
	u.total[family] += delta
	if !e.Ready {
		return
	}
	u.ready[family] += delta
	if zonal && e.Zone != "" {
		if u.topologies == nil {
			u.topologies = map[string]int{}
		}
		if u.topologies[e.Zone] += delta; u.topologies[e.Zone] == 0 {
			delete(u.topologies, e.Zone)
		}
	}
}

func (u *summary) anyReady() bool { return u.ready != [2]int{} }

func (u *summary) anyListed() bool { return u.total != [2]int{} }

// finish completes the summary once every member is counted.
func (u *summary) finish(spec *cluster.Service, members []*cluster.Slice) {
	u.ports, u.fqdn = spec.Ports, false
	if !spec.Headless {
		return
	}
	u.ports = nil
	for _, sl := range members {
		u.fqdn = u.fqdn || sl.FQDN
		if !slices.ContainsFunc(sl.Endpoints, func(e cluster.Endpoint) bool { return e.Ready }) {
			continue
		}
		for _, p := range sl.Ports {
			if !slices.Contains(u.ports, p) {
				u.ports = append(u.ports, p)
			}
		}
	}
	u.state, u.portList = u.describeState(), describePorts(u.ports)
}

func (u *summary) describeState() string {
	// A dual-stack pod has an address in each family, and is one endpoint.
	total, ready := max(u.total[0], u.total[1]), max(u.ready[0], u.ready[1])
	switch {
	case total == 0 && u.fqdn:
		return "only FQDN endpoints, which are not served"
	case total == 0:
		return "no endpoints"
	case ready == 0:
		return text.Count(total, "endpoint") + ", none ready"
	}
	return text.Count(total, "endpoint") + ", " + strconv.Itoa(ready) + " ready"
}

func describePorts(ports []cluster.Port) string {
	var names []string
	for _, p := range ports {
		switch {
		case p.Name == "":
		case p.Protocol == "tcp":
			names = append(names, p.Name)
		default:
			names = append(names, p.Name+"/"+p.Protocol)
		}
	}
	switch {
	case len(names) > 0:
		return "has " + text.Line(strings.Join(sortedSet(names), ", "))
	case len(ports) > 0:
		return "its port is unnamed"
	}
	return "has no ports"
}

// matches reports whether a name's port and protocol labels select p.
func matches(p cluster.Port, name, protocol string) bool {
	return (name == "" || name == p.Name) && (protocol == "" || protocol == p.Protocol)
}

func offers(ports []cluster.Port, name, protocol string) bool {
	return (name == "" && protocol == "") || slices.ContainsFunc(ports, func(p cluster.Port) bool { return matches(p, name, protocol) })
}

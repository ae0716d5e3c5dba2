package zone

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/headless-dns/headless/internal/cluster"
)

const (
	arpa4 = "in-addr.arpa."
	arpa6 = "ip6.arpa."
	// maxName is the longest name in text form with its final dot: 255 bytes on the wire (RFC 1035, 2.3.4).
	maxName = 254
)

// Name is a name in a forward zone, taken apart: [HOST | _PORT._PROTO | TOPOLOGY.pin._zone].SERVICE.NAMESPACE.KIND.
type Name struct {
	Kind           string // "svc" or "pod"; empty at the apex
	Namespace      string
	Service        string // under "pod", the dashed address
	Host           string
	Port, Protocol string // without underscores; empty matches any
	Topology       string
	Prefer         bool // fall back to every endpoint if Topology has none
	Invalid        bool // no record can have this shape
}

// Key names the Service that n is at or under.
func (n *Name) Key() cluster.Key { return cluster.Key{Namespace: n.Namespace, Name: n.Service} }

// ParseName takes apart rest, which is what a lower-case name has left of its zone.
func ParseName(rest string, zonal bool) (n Name) {
	rest, n.Kind = cutLabel(rest)
	rest, n.Namespace = cutLabel(rest)
	rest, n.Service = cutLabel(rest)
	if n.Kind != "" && n.Kind != "svc" && n.Kind != "pod" {
		return Name{Invalid: true}
	}
	rest, first := cutLabel(rest)
	rest, second := cutLabel(rest)
	switch {
	case second == "":
		n.Host = first
	case rest == "":
		// The underscores are optional, as in the kubernetes plugin.
		n.Port, n.Protocol = strings.TrimPrefix(second, "_"), strings.TrimPrefix(first, "_")
	case zonal && n.Kind == "svc" && first == "_zone" && (second == "pin" || second == "prefer"):
		n.Topology, n.Prefer = rest, second == "prefer"
	default:
		n.Invalid = true
	}
	return n
}

// cutLabel splits off the last label of a name without a final dot.
func cutLabel(name string) (rest, label string) {
	for end := len(name); ; {
		end = strings.LastIndexByte(name[:end], '.')
		if end < 0 {
			return "", name
		}
		if !escaped(name, end) {
			return name[:end], name[end+1:]
		}
	}
}

// escaped reports whether the byte at i is part of a label, as the dot in `a\.b` is.
func escaped(name string, i int) bool {
	start := i
	for start > 0 && name[start-1] == '\\' {
		start--
	}
	return (i-start)%2 == 1
}

// below returns the labels of name left of zone, and whether name is in zone.
func below(name, zone string) (rest string, ok bool) {
	if zone == "." {
		return strings.TrimSuffix(name, "."), true
	}
	rest, ok = strings.CutSuffix(name, zone)
	if !ok || rest == "" {
		return "", ok
	}
	dot := len(rest) - 1
	return rest[:dot], rest[dot] == '.' && !escaped(rest, dot)
}

// join puts labels in front of zone.
func join(labels, zone string) string {
	if zone == "." {
		return labels + "."
	}
	return labels + "." + zone
}

// ServiceName returns the name of a Service in zone.
func ServiceName(key cluster.Key, zone string) string {
	return join(key.Name+"."+key.Namespace+".svc", zone)
}

// HostLabel returns the label that SRV and PTR records give to e.
func HostLabel(e *cluster.Endpoint, podNames bool) string {
	switch {
	case e.Hostname != "":
		return e.Hostname
	case podNames && e.Pod != "":
		return e.Pod
	}
	return Dashed(e.Addr)
}

// Dashed returns addr as a label, such as 10-244-3-58.
func Dashed(addr netip.Addr) string {
	if addr.Is4() {
		return strings.ReplaceAll(addr.String(), ".", "-")
	}
	label := strings.ReplaceAll(addr.String(), ":", "-")
	if strings.HasSuffix(label, "-") {
		return label + "0"
	}
	return label
}

func parseDashed(label string) (netip.Addr, bool) {
	separator := ":"
	if strings.Count(label, "-") == 3 && !strings.Contains(label, "--") {
		separator = "."
	}
	addr, err := netip.ParseAddr(strings.ReplaceAll(label, "-", separator))
	return addr.Unmap(), err == nil && addr.Zone() == ""
}

// ParseReverse reads a lower-case reverse name as a prefix, which is a single address for a full name.
func ParseReverse(name string) (netip.Prefix, bool) {
	size, bits, base := 4, 8, 10
	rest, ok := below(name, arpa4)
	if !ok {
		size, bits, base = 16, 4, 16
		if rest, ok = below(name, arpa6); !ok {
			return netip.Prefix{}, false
		}
	}
	var raw [16]byte
	length := 0
	for rest != "" {
		var label string
		rest, label = cutLabel(rest)
		value, err := strconv.ParseUint(label, base, bits)
		if err != nil || length == size*8 || (len(label) > 1 && label[0] == '0') {
			return netip.Prefix{}, false
		}
		raw[length/8] |= byte(value << (8 - bits - length%8))
		length += bits
	}
	addr, _ := netip.AddrFromSlice(raw[:size])
	return netip.PrefixFrom(addr, length), true
}

// Match returns the longest of zones that holds the lower-case name, and the labels left of it.
func Match(zones []string, name string) (at int, rest string) {
	at = -1
	for i, zone := range zones {
		if r, ok := below(name, zone); ok && (at < 0 || len(zone) > len(zones[at])) {
			at, rest = i, r
		}
	}
	return at, rest
}

func sortedSet(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}

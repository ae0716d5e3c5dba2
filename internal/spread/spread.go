// Package spread measures which pod a server's answers put first, and what a client then does with them.
package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// Probe says whom to ask what.
type Probe struct {
	Server  string // host:port
	Type    uint16
	Count   int
	Timeout time.Duration
	// Client is the address and subnet to re-sort for. If it is not valid, this host's own is used.
	Client netip.Prefix
}

// Share is how often one pod came first.
type Share struct {
	Target string `json:"target"`
	Pod    string `json:"pod,omitempty"`
	Sent   int    `json:"sent"`
	Glibc  int    `json:"glibc"`
}

// Report is the outcome of a Probe.
type Report struct {
	Name      string  `json:"name"`
	Type      string  `json:"type"`
	Server    string  `json:"server"`
	Client    string  `json:"client"`
	Lookups   int     `json:"lookups"`
	Shares    []Share `json:"shares"`
	EvenSent  bool    `json:"evenAsSent"`
	EvenGlibc bool    `json:"evenForGlibc"`
	Advice    string  `json:"advice"`
}

// EmptyError says that the server has no records for the name.
type EmptyError struct{ Name, Status string }

func (e *EmptyError) Error() string {
	return fmt.Sprintf("%s: %s; explain says more", e.Name, e.Status)
}

// MaxNamed is how many pods are looked up by address, and drawn.
const MaxNamed = 40

// Run finds the first of names that has records, as a resolver would, and looks it up Count times.
func (p Probe) Run(ctx context.Context, names []string) (*Report, error) {
	var err error
	for _, name := range names {
		var report *Report
		if report, err = p.measure(ctx, name); !isEmpty(err) {
			return report, err
		}
	}
	return nil, err
}

func isEmpty(err error) bool {
	_, ok := errors.AsType[*EmptyError](err)
	return ok
}

func (p Probe) measure(ctx context.Context, name string) (*Report, error) {
	shares := map[string]*Share{}
	var order resorter
	for i := range p.Count {
		targets, source, err := p.lookUp(ctx, name, p.Type)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			order = newResorter(p.Client, source, p.Type)
		}
		for _, target := range targets {
			if shares[target] == nil {
				shares[target] = &Share{Target: target}
			}
		}
		shares[targets[0]].Sent++
		shares[order.first(targets)].Glibc++
	}

	r := &Report{Name: name, Type: dns.Type(p.Type).String(), Server: p.Server, Client: order.client.String(), Lookups: p.Count}
	for _, share := range shares {
		r.Shares = append(r.Shares, *share)
	}
	slices.SortFunc(r.Shares, func(a, b Share) int {
		return cmp.Or(b.Glibc-a.Glibc, b.Sent-a.Sent, len(a.Target)-len(b.Target), strings.Compare(a.Target, b.Target))
	})
	for i := range r.Shares[:min(len(r.Shares), MaxNamed)] {
		r.Shares[i].Pod = p.podName(ctx, r.Shares[i].Target)
	}
	r.judge()
	return r, nil
}

// judge allows a tenth over the fair share, for a Service that changes meanwhile.
func (r *Report) judge() {
	fair := (r.Lookups + len(r.Shares) - 1) / len(r.Shares)
	sent := slices.MaxFunc(r.Shares, func(a, b Share) int { return a.Sent - b.Sent }).Sent
	r.EvenSent, r.EvenGlibc = sent <= fair+fair/10, r.Shares[0].Glibc <= fair+fair/10
	switch {
	case len(r.Shares) == 1:
		r.Advice = "Only one address came back. If there are more pods, the Service is not headless, or is sticky with max-answers 1."
	case sent == r.Lookups:
		r.Advice = "The order never changes. Set headless.dns/rotate: round_robin on the Service; if a cache stands between, add loadbalance to it."
	case !r.EvenSent:
		r.Advice = "The order is random, not rotated: a cache, loadbalance or several replicas answered. Ask one headless replica to see its rotation."
	case !r.EvenGlibc:
		r.Advice = "The server is fair, but glibc moves the nearest address first. Set headless.dns/rotate: strict on the Service."
	default:
		r.Advice = "Even. No setting needs to change."
	}
	if !r.EvenSent && r.Shares[0].Glibc > sent {
		r.Advice += " glibc also moves the nearest address first: set headless.dns/rotate: strict."
	}
}

func (p Probe) podName(ctx context.Context, target string) string {
	reverse, err := dns.ReverseAddr(target)
	if err != nil {
		return ""
	}
	names, _, err := p.lookUp(ctx, reverse, dns.TypePTR)
	if err != nil {
		return "" // a name is a nicety
	}
	label, _, _ := strings.Cut(names[0], ".")
	return label
}

// lookUp returns the data of a reply's records in order, and the address that it was asked from.
func (p Probe) lookUp(ctx context.Context, name string, qtype uint16) (targets []string, source netip.Addr, err error) {
	query := new(dns.Msg).SetQuestion(name, qtype).SetEdns0(1232, false)
	reply, source, err := p.exchange(ctx, "udp", query)
	if err == nil && reply.Truncated {
		reply, source, err = p.exchange(ctx, "tcp", query)
	}
	if err != nil {
		return nil, source, fmt.Errorf("no reply from the DNS server %s: %w", p.Server, err)
	}
	for _, rr := range reply.Answer {
		switch rr := rr.(type) {
		case *dns.A:
			targets = append(targets, rr.A.String())
		case *dns.AAAA:
			targets = append(targets, rr.AAAA.String())
		case *dns.SRV:
			targets = append(targets, net.JoinHostPort(rr.Target, strconv.Itoa(int(rr.Port))))
		case *dns.PTR:
			targets = append(targets, rr.Ptr)
		}
	}
	if len(targets) == 0 {
		return nil, source, &EmptyError{name, status(reply)}
	}
	return targets, source, nil
}

func (p Probe) exchange(ctx context.Context, network string, query *dns.Msg) (*dns.Msg, netip.Addr, error) {
	client := dns.Client{Net: network, Timeout: p.Timeout}
	conn, err := client.DialContext(ctx, p.Server)
	if err != nil {
		return nil, netip.Addr{}, err
	}
	defer func() { _ = conn.Close() }()
	local, _ := netip.ParseAddrPort(conn.LocalAddr().String()) // always an IP socket
	reply, _, err := client.ExchangeWithConnContext(ctx, query, conn)
	return reply, local.Addr().Unmap(), err
}

func status(reply *dns.Msg) string {
	words := dns.RcodeToString[reply.Rcode]
	if reply.Rcode == dns.RcodeSuccess {
		words = "no records of this type"
	}
	if opt := reply.IsEdns0(); opt != nil {
		for _, option := range opt.Option {
			if why, ok := option.(*dns.EDNS0_EDE); ok && why.ExtraText != "" {
				words += " (" + why.ExtraText + ")"
			}
		}
	}
	return words
}

// Command floor is CoreDNS with a plugin that only returns prebuilt records: the least that any plugin can cost.
//
//	floor ZONE_FILE
package main

import (
	"context"
	"log"
	"os"
	"slices"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	_ "github.com/coredns/coredns/core/plugin"
	"github.com/coredns/coredns/coremain"
	"github.com/coredns/coredns/plugin"
	"github.com/miekg/dns"
)

// floor holds each answer, cut to size in advance.
type floor map[dns.Question]answer

type answer struct {
	records   []dns.RR
	truncated bool
}

const replySize = 4096

func (f floor) Name() string { return "floor" }

func (f floor) ServeDNS(_ context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
	a := f[r.Question[0]]
	m := new(dns.Msg).SetReply(r)
	m.Authoritative, m.Answer, m.Truncated = true, a.records, a.truncated
	return dns.RcodeSuccess, w.WriteMsg(m)
}

func load(path string) (floor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	f, parser := floor{}, dns.NewZoneParser(file, ".", path)
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		q := dns.Question{Name: rr.Header().Name, Qtype: rr.Header().Rrtype, Qclass: dns.ClassINET}
		if records := f[q].records; len(records) > 0 {
			rr.Header().Name = records[0].Header().Name // one string, which the compression map finds sooner
		}
		f[q] = answer{records: append(f[q].records, rr)}
	}
	for q, a := range f {
		m := (&dns.Msg{Question: []dns.Question{q}, Answer: a.records}).SetEdns0(replySize, false)
		m.Truncate(replySize)
		f[q] = answer{slices.Clip(m.Answer), m.Truncated}
	}
	return f, parser.Err()
}

func main() {
	plugin.Register("floor", func(c *caddy.Controller) error {
		var path string
		if c.Next(); !c.Args(&path) {
			return c.ArgErr()
		}
		f, err := load(path)
		dnsserver.GetConfig(c).AddPlugin(func(plugin.Handler) plugin.Handler { return f })
		return err
	})
	at := slices.Index(dnsserver.Directives, "cache")
	if err := dnsserver.SetDirectives(slices.Insert(slices.Clone(dnsserver.Directives), at, "floor")); err != nil {
		log.Fatal(err)
	}
	coremain.Run()
}

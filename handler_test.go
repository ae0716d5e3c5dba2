package headless

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
	"github.com/headless-dns/headless/internal/zone"
)

func TestExamples(t *testing.T) {
	s := serve(t, fromFiles("examples")+"cache 30\nloadbalance")
	for question, want := range map[string]string{
		"A zk.default":               "10.244.0.5, 10.244.0.6, 10.244.0.7",
		"A zk-1.zk.default":          "10.244.0.6",
		"SRV zk.default":             "0 33 2181 zk-0.zk.default, 0 33 2181 zk-1.zk.default, 0 33 2181 zk-2.zk.default",
		"PTR 10.244.0.5":             "zk-0.zk.default",
		"SRV _http._tcp.web-hl.demo": "0 33 8080 web-0.web-hl.demo, 0 33 8080 web-1.web-hl.demo, 0 33 8080 web-2.web-hl.demo",
		"A my-svc.default":           "10.96.123.45",
		"A ext.default":              "my-svc.default, 10.96.123.45",
		"SRV legacy-db.default":      "0 50 5432 192-0-2-11.legacy-db.default, 0 50 5432 primary.legacy-db.default",
		"PTR 192.0.2.10":             "primary.legacy-db.default",
		"A demo":                     "NODATA",
		"A 10-244-3-58.demoapp-headless-svc.default":              "10.244.3.58",
		"A demoapp-66db74fcfc-vzb4f.demoapp-headless-svc.default": "NXDOMAIN",
	} {
		s.Expect(t, question, want)
	}
}

// TestRepliesFit checks that a reply is as full as its size allows, and that CoreDNS never has to cut it again.
func TestRepliesFit(t *testing.T) {
	objs := slices.Concat(fixture.Fleet("ns/s5", "10.1.0.0", 5), fixture.Fleet("ns/s29", "10.2.0.0", 29), fixture.Fleet("ns/s400", "10.3.0.0", 400),
		fixture.Fleet("ns/s800", "10.4.0.0", 800), fixture.Fleet("ns/s4200", "10.5.0.0", 4200))
	s := serve(t, fromFiles(lab.Write(t, "m.json", manifests(t, objs...))))
	for _, pods := range []int{5, 29, 400, 800, 4200} {
		for _, question := range []string{"A s%d.ns", "A S%d.nS.Svc.Cluster.local.", "SRV _http._tcp.s%d.ns", "SRV S%d.ns.SVC.cluster.local."} {
			for _, size := range []int{0, 100, 512, 1232, 4096, dns.MaxMsgSize} {
				query, client := new(dns.Msg).SetQuestion(fixture.Question(fmt.Sprintf(question, pods))), s.Client
				if size > 0 {
					query.SetEdns0(uint16(size), false)
				}
				if size == dns.MaxMsgSize {
					client = s.overTCP()
				}
				reply := exchange(t, client, query)
				reply.Compress = true
				free, cut, glue := max(size, 512)-reply.Len(), len(reply.Answer) < pods, len(fixture.Data(reply.Extra))
				record := dns.Len(reply.Answer[0]) - len(reply.Answer[0].Header().Name) + 1
				if free < 0 || (cut && free > record+errorOption+3) || reply.Truncated != (cut && !client.TCP) ||
					(glue != 0 && glue != pods) || reply.Answer[0].Header().Name != query.Question[0].Name {
					t.Errorf("%s, size %d: %d records, %d glue, %d bytes free, TC %t", query.Question[0].String(), size, len(reply.Answer), glue, free, reply.Truncated)
				}
			}
		}
	}
	lab.Must(t, lab.Want("glue past 16 KiB", len(fixture.Data(s.overTCP().Ask(t, "SRV s800.ns").Extra)), 800))
}

func TestSubsetSurvivesRewrite(t *testing.T) {
	long := strings.Repeat("x", 60) + ".example.com."
	s := serve(t, fromFiles(lab.Write(t, "m.json", manifests(t, fixture.Fleet("ns/web", "10.1.0.0", 150)...)))+`rewrite stop {
		name regex ^x+\.example\.com\.$ web.ns.svc.cluster.local
		answer name ^web\.ns\.svc\.cluster\.local\.$ `+long+"\n}")
	want := fixture.Outcome(s.Ask(t, "SRV "+long))
	for range 25 {
		s.Expect(t, "SRV "+long, want)
	}
}

func TestOddQueries(t *testing.T) {
	s := serve(t, fromFiles("examples")+"forward . 127.0.0.1:1")
	for name, tc := range map[string]struct {
		change func(*dns.Msg)
		want   string
	}{
		"class CH":   {func(m *dns.Msg) { m.Question[0].Qclass = dns.ClassCHAOS }, "REFUSED"},
		"class ANY":  {func(m *dns.Msg) { m.Question[0].Qclass = dns.ClassANY }, "10.244.0.5"},
		"NOTIFY":     {func(m *dns.Msg) { m.Opcode = dns.OpcodeNotify }, "NOTIMP"},
		"AXFR":       {func(m *dns.Msg) { m.SetAxfr("cluster.local.") }, "REFUSED"},
		"type 65280": {func(m *dns.Msg) { m.Question[0].Qtype = 65280 }, "NODATA"},
		"wildcard":   {func(m *dns.Msg) { m.Question[0].Name = "*.zk.default" + fixture.Suffix }, "NXDOMAIN"},
		"two":        {func(m *dns.Msg) { m.Question = append(m.Question, m.Question[0]) }, "FORMERR"},
	} {
		query := lab.Query("A zk-0.zk.default")
		tc.change(query)
		lab.Must(t, lab.Want(name, strings.Replace(fixture.Outcome(exchange(t, s.Client, query)), "NOTIMPL", "NOTIMP", 1), tc.want))
	}
}

func TestDenials(t *testing.T) {
	long := strings.Repeat("x", 63)
	s := serve(t, fromFiles(lab.Write(t, "m.json", manifests(t, fixture.Fleet(long+"/"+long, "10.1.0.1", 1)...)), "negative_ttl 2"))
	service := "." + long + "." + long

	reply := exchange(t, s.Client, new(dns.Msg).SetQuestion(fixture.Question("A gone"+service)))
	soa := reply.Ns[0].(*dns.SOA)
	if !reply.Authoritative || soa.Hdr.Ttl != 2 || soa.Minttl != 2 || len(reply.Extra) > 0 {
		t.Errorf("without EDNS, got %v", reply)
	}

	query := new(dns.Msg).SetQuestion(fixture.Question("A "+strings.Repeat(`\027\010`, 31)+service)).SetEdns0(1232, false)
	reply = exchange(t, s.Client, query)
	why := fixture.ExtendedErrors(reply)
	if !strings.HasPrefix(why, `0 no endpoint named \027\010`) || len(why) > maxWhy+2 || strings.ContainsAny(why, "\x1b\n") {
		t.Errorf("got %q", why)
	}
	query.IsEdns0().SetUDPSize(512)
	if reply = exchange(t, s.Client, query); reply.Truncated || len(reply.Ns) != 1 || fixture.ExtendedErrors(reply) != why {
		t.Errorf("in 512 bytes, got %v", reply)
	}
}

func TestAliases(t *testing.T) {
	objs := append(fixture.Fleet("ns/web", "10.1.0.1", 2), fixture.Alias("ns/one", "two.ns"+fixture.Suffix), fixture.Alias("ns/two", "web.ns"+fixture.Suffix),
		fixture.Alias("ns/loop", "loop.ns"+fixture.Suffix), fixture.Alias("ns/out", "back.example"))
	s := serve(t, fromFiles(lab.Write(t, "m.json", manifests(t, objs...)))+"rewrite name exact back.example out.ns.svc.cluster.local")
	s.Expect(t, "A one.ns", "two.ns, web.ns, 10.1.0.1, 10.1.0.2")
	s.Expect(t, "CNAME one.ns", "two.ns")
	s.Expect(t, "A loop.ns", "NODATA")
	if n := len(s.Ask(t, "A out.ns").Answer); n > zone.MaxAliases {
		t.Errorf("a loop through another plugin gave %d records", n)
	}
}

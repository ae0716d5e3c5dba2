package e2e

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

// TestIsolate asks from real source addresses. To a stranger, every route must give
// the same reply for the Service "secret" as for "absent", which does not exist.
func TestIsolate(t *testing.T) {
	for way, name := range []string{"alone", "beside"} {
		t.Run(name, func(t *testing.T) {
			c := shared()
			ns := func(name string) string { return fmt.Sprint(name, way) }
			addr := func(n int) string { return fmt.Sprintf("10.66.%d.%d", way, n) }
			c.Namespace(t, ns("own"), ns("guest"), ns("other"), ns("ops"))
			node := fixture.Pod(ns("own")+"/agent", addr(5))
			node.Spec.HostNetwork = true
			c.Put(t, node, fixture.Pod(ns("own")+"/p", addr(1)), fixture.Pod(ns("guest")+"/p", addr(2)), fixture.Pod(ns("ops")+"/p", addr(3)), fixture.Pod(ns("other")+"/p", addr(4)),
				fixture.Service(ns("own")+"/secret", "None", "http:80", "visible-to=nobody, "+ns("guest"), "wait=4s"),
				fixture.Slice(ns("own")+"/secret", 0, "http:80", "db-0="+addr(100)+"@east", "!db-1="+addr(101), "db-2="+addr(102)),
				fixture.Service(ns("own")+"/open", "None", "", "visible-to=*"), fixture.Slice(ns("own")+"/open", 0, "", addr(110)),
				fixture.Service(ns("own")+"/front", "", "http:80"), fixture.Slice(ns("own")+"/front", 0, "http:80", addr(102)),
				fixture.Alias(ns("other")+"/to-secret", "secret."+ns("own")+fixture.Suffix), fixture.Alias(ns("other")+"/to-absent", "absent."+ns("own")+fixture.Suffix))

			options := []string{"zonal", "fallthrough"}
			directives := stanza("headless", c.Kubeconfig, append(options, "isolate "+ns("ops"))...)
			if name == "beside" {
				directives = "headless {\nisolate " + ns("ops") + "\n}\n" + stanza("kubernetes", c.Kubeconfig, options...)
			}
			upstream := lab.Serve(t, "template ANY ANY . {\nrcode NXDOMAIN\n}")
			aliases := lab.Write(t, "db.example", fmt.Sprintf("@ 60 SOA ns host 1 1 1 1 1\nsecret 60 CNAME secret.%s%s\n", ns("own"), fixture.Suffix))
			s := lab.Serve(t, directives+fmt.Sprintf("cache 30\nloadbalance\ntransfer cluster.local in-addr.arpa {\nto *\n}\nfile %s example\nforward . %s", aliases, upstream.Server))
			from := func(n int) lab.Client { return s.From(netip.MustParseAddr(addr(n))) }
			secret, both := "secret."+ns("own"), addr(100)+", "+addr(102)

			hidden := func(stranger lab.Client) {
				t.Helper()
				same := func(question, twin string) {
					t.Helper()
					from(1).Ask(t, strings.Replace(question, "db-1.", "", 1)) // fills any cache
					got, want := stranger.Ask(t, question), stranger.Ask(t, twin)
					lab.Must(t, lab.Want(question, fingerprint(got), fingerprint(want)))
					lab.Must(t, lab.Want(question+": records", len(got.Answer), 0))
				}
				for _, question := range []string{
					"A %s", "AAAA %s", "TXT %s", "ANY %s", "SRV %s", "SRV _http._tcp.%s", "A _tcp.%s", "A db-0.%s", "A db-1.%s",
					fmt.Sprintf("A 10-66-%d-100.%%s", way), "A east.pin._zone.%s", "A west.prefer._zone.%s",
				} {
					same(fmt.Sprintf(question, secret), fmt.Sprintf(question, "absent."+ns("own")))
				}
				same("PTR "+addr(100), "PTR "+addr(200))
				same("PTR "+addr(101), "PTR "+addr(201))
				same("A to-secret."+ns("other"), "A to-absent."+ns("other"))
				stranger.Expect(t, "PTR "+addr(102), fmt.Sprintf("10-66-%d-102.front.%s", way, ns("own")))
				from(1).Ask(t, "A secret.example.")
				lab.Must(t, lab.Want("through a cached CNAME", strings.Contains(stranger.Ask(t, "A secret.example.").String(), addr(100)), false))
			}

			for _, allowed := range []int{1, 2, 3} {
				from(allowed).Expect(t, "A "+secret, both)
				from(allowed).Expect(t, "PTR "+addr(100), "db-0."+secret)
				from(allowed).Expect(t, "A east.pin._zone."+secret, addr(100))
				from(allowed).Expect(t, "A to-secret."+ns("other"), secret+", "+both)
			}
			for _, stranger := range []int{4, 5, 6} { // another namespace, the node, and nobody
				hidden(from(stranger))
			}
			from(4).Expect(t, "A open."+ns("own"), addr(110))
			from(6).Expect(t, "A open."+ns("own"), "NXDOMAIN")
			from(6).Expect(t, "A kubernetes.default", "10.96.0.1")

			// Were the query held, it would wait for this endpoint and get it.
			held := make(chan error, 1)
			go func() { held <- from(1).Check("A late."+secret, addr(103)) }()
			s.AwaitMetric(t, 1, "coredns_headless_held_queries")
			from(4).Expect(t, "A late."+secret, "NXDOMAIN")
			c.Put(t, fixture.Slice(ns("own")+"/secret", 1, "", "late="+addr(103)))
			lab.Must(t, <-held)

			records := transfer(t, from(1), "cluster.local.") + transfer(t, from(1), "in-addr.arpa.")
			lab.Must(t, lab.Has(records, "front."+ns("own"), "IN PTR"))
			for line := range strings.Lines(records) {
				if strings.Contains(line, secret) && !strings.Contains(line, "CNAME") {
					t.Errorf("the transfer has %s", line)
				}
			}

			// The address passes to another namespace before the old pod is seen to go.
			c.Put(t, fixture.Pod(ns("other")+"/heir", addr(2)))
			from(2).Await(t, "A "+secret, "NXDOMAIN")
			c.DeletePod(t, ns("guest")+"/p")
			hidden(from(2))
		})
	}
}

// fingerprint is all that a reply says, but for its question.
func fingerprint(m *dns.Msg) string {
	m.Id, m.Question = 0, nil
	for _, rr := range m.Ns {
		if soa, ok := rr.(*dns.SOA); ok {
			soa.Serial = 0
		}
	}
	return m.String()
}

func TestPodWatchRunsOnlyWhenNeeded(t *testing.T) {
	c := shared()
	c.Namespace(t, "lazy")
	c.Put(t, append(fixture.Fleet("lazy/web", "10.67.0.1", 1), fixture.Pod("lazy/p", "10.67.0.9"))...)
	kubeconfig := c.KubeconfigFor(t, c.Addr, account(t, c, "lazy", "services,namespaces,endpointslices.discovery.k8s.io"))
	pod := netip.MustParseAddr("10.67.0.9")

	var servers []*lab.Server
	for _, directives := range []string{
		stanza("headless", kubeconfig, "isolate", "startup_timeout 200ms"),
		"headless {\nisolate\n}\n" + stanza("kubernetes", kubeconfig, "startup_timeout 200ms"),
	} {
		s := lab.NewServer(t, directives)
		s.Launch(t)
		s.Await(t, "A kubernetes.default", "10.96.0.1")
		s.From(pod).Expect(t, "A web.lazy", "SERVFAIL")
		s.From(pod).Expect(t, "A absent.lazy", "SERVFAIL")
		servers = append(servers, s)
	}
	allow(t, c, "lazy", "pods")
	for _, s := range servers {
		s.From(pod).Await(t, "A web.lazy", "10.67.0.1")
	}

	s := servers[0]
	pods := func() float64 { return s.Metric(t, "coredns_headless_objects", `"pod"`) }
	lab.Must(t, lab.Want("has pods", pods() > 0, true))
	lab.Must(t, lab.Want("reloaded", s.Reload(t, stanza("headless", kubeconfig)), true))
	lab.Must(t, lab.Want("pods", pods(), 0))
	lab.Must(t, lab.Want("reloaded", s.Reload(t, stanza("headless", kubeconfig, "isolate")), true))
	s.From(pod).Expect(t, "A web.lazy", "10.67.0.1")
	s.Expect(t, "A web.lazy", "NXDOMAIN")
}

package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

func TestOtherPlugins(t *testing.T) {
	c := shared()
	c.Namespace(t, "chain", "chain-peer")
	client := fixture.Pod("chain/client", "10.65.0.1")
	client.Labels = map[string]string{"team": "blue"}
	c.Put(t, append(fixture.Fleet("chain-peer/web", "10.47.0.1", 3), client, fixture.Alias("chain/out", "www.example.org"))...)
	upstream := lab.Serve(t, "hosts {\n192.0.2.80 www.example.org\n}")
	s := lab.Serve(t, stanza("headless", c.Kubeconfig, "pods verified", "fallthrough in-addr.arpa")+fmt.Sprintf(`
		metadata
		log . "asked {name} {rcode} by {/kubernetes/client-namespace}/{/kubernetes/client-pod-name} {/kubernetes/client-label/team} for {/kubernetes/endpoint}@{/kubernetes/service}@{/kubernetes/namespace}"
		rewrite name exact db.example.com web.chain-peer.svc.cluster.local
		autopath @headless
		acl {
			block net 10.65.0.66/32
		}
		transfer cluster.local {
			to *
		}
		cache 30
		loadbalance
		forward . %s`, upstream.Server))
	pod := s.From(netip.MustParseAddr("10.65.0.1"))
	const all = "10.47.0.1, 10.47.0.2, 10.47.0.3"

	t.Run("rewrite", func(t *testing.T) {
		wantEven(t, leaders(t, s.Client, "A db.example.com.", 6), 3)
		lab.Must(t, lab.Want("owner", s.Ask(t, "A db.example.com.").Answer[0].Header().Name, "db.example.com."))
		lab.Must(t, lab.Want("shared owner", s.Ask(t, "A web.chain-peer").Answer[0].Header().Name, "web.chain-peer"+fixture.Suffix))
	})
	t.Run("autopath", func(t *testing.T) {
		var firsts []string
		for range 6 {
			reply := pod.Ask(t, "A web.chain-peer.chain")
			lab.Must(t, lab.Want("reply", fixture.Outcome(reply), "web.chain-peer, "+all))
			firsts = append(firsts, fixture.Data(reply.Answer)[1])
		}
		wantEven(t, firsts, 3)
		s.Expect(t, "A web.chain-peer", all)
		s.Expect(t, "A web.chain-peer.chain", "NXDOMAIN")
	})
	t.Run("acl", func(t *testing.T) { s.From(netip.MustParseAddr("10.65.0.66")).Expect(t, "A web.chain-peer", "REFUSED") })
	t.Run("log and metadata", func(t *testing.T) {
		pod.Expect(t, "A web-9.web.chain-peer", "NXDOMAIN")
		s.AwaitOutput(t, "asked web-9.web.chain-peer.svc.cluster.local. NXDOMAIN by chain/client blue for web-9@web@chain-peer")
	})
	t.Run("forward", func(t *testing.T) {
		s.Expect(t, "A out.chain", "www.example.org., 192.0.2.80")
		s.Expect(t, "PTR 192.0.2.80", "www.example.org.")
	})
	t.Run("prometheus", func(t *testing.T) {
		if s.Metric(t, "coredns_dns_responses_total", `rcode="NXDOMAIN"`) == 0 {
			t.Error("no denial was counted")
		}
		c.Put(t, fixture.Slice("chain-peer/other", 0, "", "10.47.0.9"))
		lab.Eventually(t, func() error {
			return lab.Want("changes timed", s.Metric(t, "coredns_headless_change_to_answer_seconds_count", "event") > 0, true)
		})
	})
	t.Run("transfer", func(t *testing.T) {
		lab.Must(t, lab.Has(transfer(t, s.Client, "cluster.local."),
			"web.chain-peer.svc.cluster.local. 5 IN A 10.47.0.2", "web-1.web.chain-peer.svc.cluster.local. 5 IN A 10.47.0.2",
			"_http._tcp.web.chain-peer.svc.cluster.local. 5 IN SRV 0 33 8080 web-0.web.chain-peer.svc.cluster.local.",
			"out.chain.svc.cluster.local. 5 IN CNAME www.example.org.", "cluster.local. 5 IN NS ns.dns.cluster.local."))
		overTCP := s.Client
		overTCP.TCP = true
		overTCP.Expect(t, "AXFR in-addr.arpa.", "REFUSED")
	})
}

// transfer returns a zone's records, one a line.
func transfer(t *testing.T, c lab.Client, zone string) string {
	t.Helper()
	envelopes, err := new(dns.Transfer).In(new(dns.Msg).SetAxfr(zone), c.Server.String()+":53")
	lab.Must(t, err)
	var lines []string
	for envelope := range envelopes {
		lab.Must(t, envelope.Error)
		for _, rr := range envelope.RR {
			lines = append(lines, strings.Join(strings.Fields(rr.String()), " "))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestReloadPlugin(t *testing.T) {
	t.Parallel()
	directives := func(ttl int) string {
		return fmt.Sprintf("reload 2s 1s\nheadless cluster.local {\nmanifests %s\nttl %d\n}", lab.Path("examples"), ttl)
	}
	s := lab.Serve(t, directives(7))
	lab.Must(t, os.WriteFile(s.Corefile, []byte(lab.Block(s.Server, directives(9))), 0o600))
	lab.Eventually(t, func() error { return lab.Want("TTL", s.Ask(t, "A zk.default").Answer[0].Header().Ttl, 9) })
}

func TestStaysFreshInLameDuck(t *testing.T) {
	t.Parallel()
	c := shared()
	c.Namespace(t, "lame")
	s := lab.NewServer(t, "")
	corefile := fmt.Sprintf(".:53 {\nbind %[1]s\nhealth %[1]s:8080 {\nlameduck 50s\n}\n%[2]s}", s.Server, stanza("headless", c.Kubeconfig))
	lab.Must(t, os.WriteFile(s.Corefile, []byte(corefile), 0o600))
	s.Launch(t)
	s.Signal(syscall.SIGTERM)
	s.AwaitOutput(t, "lameduck")
	c.Put(t, fixture.Fleet("lame/duck", "10.47.1.1", 1)...)
	s.Await(t, "A duck.lame", "10.47.1.1")
}

func TestRefusesToStart(t *testing.T) {
	examples := "headless cluster.local {\nmanifests " + lab.Path("examples") + "\n}\n"
	broken := lab.Write(t, "broken.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  ports:\n  - port: http\n")
	for directives, want := range map[string]string{
		"headless":               "name that, as in: headless cluster.local",
		"headless cluster.local": "set kubeconfig, endpoint or manifests",
		"headless cluster.local {\nkubeconfig /none\n}":                                      "kubeconfig /none",
		"headless cluster.local {\nmulticluster a.b\n}":                                      "multicluster is not supported: keep it in a kubernetes stanza",
		"headless cluster.local {\nrotate random\n}":                                         "want round_robin, strict, sticky or none",
		examples + "k8s_external example.org":                                                "k8s_external is not supported without the kubernetes plugin",
		examples + "autopath @kubernetes":                                                    "write: autopath @headless",
		examples + examples:                                                                  "only be used once",
		"headless a.b {\nmanifests " + broken + "\n}":                                        broken + ":6: spec.ports.port: want a whole number, got string",
		"headless a.b {\nmanifests /nowhere/at/all\n}":                                       "/nowhere/at/all: no such file",
		"headless {\nisolate\nnamespaces a\n}\n" + stanza("kubernetes", shared().Kubeconfig): "with isolate, headless answers the whole zone",
	} {
		p := lab.Start(t, exec.Command(lab.Path("bin", "coredns"), "-conf", lab.NewServer(t, directives).Corefile))
		lab.Must(t, lab.Want("exit code", p.Wait(t), 1))
		lab.Must(t, lab.Has(p.Output(), want))
	}
}

func TestBesideLeavesOddServicesToSibling(t *testing.T) {
	c := shared()
	c.Namespace(t, "odd")
	fqdn := fixture.Slice("odd/named", 0, "db:5432", "db.example.org")
	fqdn.AddressType = "FQDN"
	c.Put(t, append(fixture.Fleet("odd/plain", "10.47.2.1", 1), fixture.Service("odd/named", "None", "db:5432"), fqdn)...)
	bothWays(t, func(t *testing.T, way int, serve func(...string) *lab.Server) {
		s := serve()
		s.Await(t, "A plain.odd", "10.47.2.1")
		s.Expect(t, "CNAME named.odd", []string{"NXDOMAIN", "db.example.org."}[way])
		s.AwaitOutput(t, `endpointslices odd/named-0: addressType: "FQDN" has no meaning`)
	})
}

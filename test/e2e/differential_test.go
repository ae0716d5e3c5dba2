package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
	"github.com/headless-dns/headless/internal/zone"
)

// world is a random cluster, and every name worth asking of it.
type world struct {
	objects []metav1.Object
	names   []string
	// What the listed differences need to know.
	aliases map[string]bool
	dashed  map[string]string
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomWorld(seed int) *world {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	w := &world{aliases: map[string]bool{}, dashed: map[string]string{}}
	namespaces := []string{fmt.Sprint("a", seed), fmt.Sprint("b", seed)}
	v4 := func(n int) string { return fmt.Sprintf("10.48.%d.%d", seed, n+1) }
	v6 := func(n int) string { return fixture.Addr(fmt.Sprintf("fd00:48:%d::", seed), n).String() }
	const pool = 12

	for i := range 16 {
		ns, name := pick(r, namespaces...), fmt.Sprint("s", i)
		key, base := ns+"/"+name, name+"."+ns
		ports := pick(r, "", ":80", "http:80", "http:80 grpc:9000", "dns:53/UDP dns-tcp:53", "sig:7/SCTP")
		var svc *corev1.Service
		switch kind := r.IntN(8); {
		case kind < 4:
			svc = fixture.Service(key, "None", ports)
		case kind < 6 && ports != "":
			svc = fixture.Service(key, fmt.Sprintf("10.96.%d.%d", 100+seed, i+1), ports)
			if r.IntN(2) == 0 {
				svc.Spec.ClusterIPs = append(svc.Spec.ClusterIPs, fmt.Sprintf("fd00:96::%x", seed<<8+i+1))
				svc.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
			}
			w.names = append(w.names, svc.Spec.ClusterIPs...)
		case kind < 7 || i%2 == 0:
			inside := fmt.Sprintf("s%d.%s.svc.cluster.local", r.IntN(16), pick(r, namespaces...))
			svc, w.aliases[base] = fixture.Alias(key, pick(r, "www.example.org", "gone.example.org", inside, inside)), true
		}
		labelled := r.IntN(5) > 0
		if svc != nil {
			if labelled {
				svc.Labels = map[string]string{"shown": "yes"}
			}
			w.objects = append(w.objects, svc)
		}

		hosts := []string{"nobody", "_tcp", "_zone", "pin._zone"}
		for nth := range r.IntN(4) {
			family := pick(r, v4, v4, v6)
			var endpoints []string
			for _, n := range r.Perm(pool)[:r.IntN(5)] {
				addr, hostname := family(n), pick(r, "", "", fmt.Sprint("h", n), "twin")
				dashed := zone.Dashed(netip.MustParseAddr(addr))
				endpoint := addr + pick(r, "", "@east", "@west.1") + pick(r, "", fmt.Sprint("#pod", n))
				if hostname != "" {
					endpoint = hostname + "=" + endpoint
				}
				endpoints = append(endpoints, pick(r, "", "", "", "!")+endpoint)
				hosts = append(hosts, dashed, fmt.Sprint("h", n), fmt.Sprint("pod", n), "twin")
				w.dashed[dashed] = addr
			}
			slice := fixture.Slice(key, nth, pick(r, ports, ports, ports, "http:8080", "http:", ""), endpoints...)
			if labelled {
				slice.Labels["shown"] = "yes"
			}
			w.objects = append(w.objects, slice)
		}
		slices.Sort(hosts)
		w.names = append(w.names, base, strings.ToUpper(base)+".Svc.Cluster.LOCAL.")
		for _, front := range append(slices.Compact(hosts), "_http._tcp", "http.tcp", "_http._udp", "_dns._udp", "_sig._sctp", "_none._tcp", "_._tcp",
			"a.b.c", "east.pin._zone", "west.1.prefer._zone", "north.pin._zone", "north.prefer._zone", "east.maybe._zone") {
			w.names = append(w.names, front+"."+base)
		}
	}

	for n := range pool {
		w.names = append(w.names, v4(n), v6(n))
	}
	pod := fixture.Pod(namespaces[0]+"/p", v4(0))
	pod.Labels = map[string]string{"shown": "yes"}
	w.objects = append(w.objects, pod)
	for _, ns := range append(namespaces, "nowhere") {
		w.names = append(w.names, ns, "gone."+ns, ns+".pod.cluster.local.")
		for _, label := range []string{zone.Dashed(netip.MustParseAddr(v4(0))), "x." + zone.Dashed(netip.MustParseAddr(v4(0))), "1-2-3-4", "fd00--1", "1-2-3-999", "name"} {
			w.names = append(w.names, label+"."+ns+".pod.cluster.local.")
		}
	}
	for _, front := range []string{"", "svc.", "pod.", "dns-version.", "ns.dns.", "dns.", "other.", "a.b.c.other."} {
		w.names = append(w.names, front+"cluster.local.")
	}
	w.names = append(w.names, "10.in-addr.arpa.", "x.in-addr.arpa.")
	return w
}

// canonical is a reply without what may differ freely: order, and the SOA's numbers.
type canonical struct {
	rcode         string
	answer, extra []string
}

func canonicalize(m *dns.Msg) canonical {
	records := func(rrs []dns.RR) (lines []string) {
		for _, rr := range rrs {
			switch rr := rr.(type) {
			case *dns.OPT:
			case *dns.SOA:
				lines = append(lines, strings.ToLower(rr.Hdr.Name+" SOA "+rr.Ns+" "+rr.Mbox))
			default:
				lines = append(lines, strings.ToLower(strings.Join(strings.Fields(rr.String()), " ")))
			}
		}
		slices.Sort(lines)
		return lines
	}
	return canonical{dns.RcodeToString[m.Rcode], records(m.Answer), records(m.Extra)}
}

func (c canonical) equal(o canonical) bool {
	return c.rcode == o.rcode && slices.Equal(c.answer, o.answer) && slices.Equal(c.extra, o.extra)
}

func (c canonical) is(rcode string) bool { return c.rcode == rcode && len(c.answer) == 0 }

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(line string) bool { return !slices.Contains(whole, line) })
}

func withoutWeights(lines []string) (out []string) {
	for _, line := range lines {
		words := strings.Fields(line)
		out = append(out, strings.Join(slices.Delete(words, 5, 6), " "))
	}
	slices.Sort(out)
	return out
}

// mismatch is a question that the two servers answer differently.
type mismatch struct {
	*world
	name, qtype string
	stock, ours canonical
	// askStock and askOurs return the reply for another type or name.
	askStock, askOurs func(question string) canonical
}

func (m *mismatch) first() string { return dns.SplitDomainName(m.name)[0] }

// differences are those that docs/differences.md lists, under the same names. Each admits as little as it can.
var differences = []struct {
	name   string
	admits func(*mismatch) bool
}{
	{"SRV weight", func(m *mismatch) bool {
		return m.qtype == "SRV" && len(m.stock.answer) > 0 && slices.Equal(withoutWeights(m.stock.answer), withoutWeights(m.ours.answer)) && slices.Equal(m.stock.extra, m.ours.extra)
	}},
	{"Whole glue", func(m *mismatch) bool {
		return m.qtype == "SRV" && len(m.stock.answer) > 0 && slices.Equal(withoutWeights(m.stock.answer), withoutWeights(m.ours.answer)) && subset(m.stock.extra, m.ours.extra)
	}},
	{"Dashed names", func(m *mismatch) bool {
		addr, dashed := m.dashed[m.first()]
		if !dashed {
			return false
		}
		// The Service must list the address, and ours must give no other.
		_, service, _ := strings.Cut(m.name, ".")
		listed := slices.ContainsFunc(m.askStock("PTR "+addr).answer, func(line string) bool { return strings.HasSuffix(line, "."+service) })
		own := m.qtype == "SRV" || !slices.ContainsFunc(m.ours.answer, func(line string) bool { return !strings.HasSuffix(line, " "+addr) })
		return listed && own && m.ours.rcode == "NOERROR" && (m.qtype != "SRV" || subset(withoutWeights(m.stock.answer), withoutWeights(m.ours.answer)))
	}},
	{"Names that exist", func(m *mismatch) bool {
		inner := slices.Contains([]string{"_tcp", "_zone", "pin", "dns", "dns-version", "ns", "10"}, m.first())
		exists := m.askStock("A "+m.name).rcode == "NOERROR" || m.askStock("PTR "+m.name).rcode == "NOERROR"
		return m.stock.is("NXDOMAIN") && m.ours.is("NOERROR") && (inner || exists)
	}},
	{"Names that do not exist", func(m *mismatch) bool {
		return m.stock.is("NOERROR") && m.ours.is("NXDOMAIN") && m.qtype == "SOA" && m.askOurs("A "+m.name).is("NXDOMAIN")
	}},
	{"ExternalName", func(m *mismatch) bool {
		alias := m.aliases[strings.TrimSuffix(m.name, fixture.Suffix)]
		return alias && len(m.stock.answer) == 0 && m.qtype != "A" && m.qtype != "AAAA" && subset(m.askStock("CNAME "+m.name).answer, m.ours.answer)
	}},
	{"PTR", func(m *mismatch) bool {
		// Each name that is dropped must be a second one of its Service, or not resolve to the address.
		prefix, _ := zone.ParseReverse(m.name)
		kind := map[bool]string{true: "A ", false: "AAAA "}[prefix.Addr().Is4()]
		needed := func(line string) bool {
			target := strings.Fields(line)[4]
			_, service, _ := strings.Cut(target, ".")
			covered := slices.ContainsFunc(m.ours.answer, func(l string) bool { return strings.HasSuffix(l, "."+service) })
			return !covered && len(m.askStock(kind+target).answer) > 0
		}
		return m.qtype == "PTR" && prefix.IsSingleIP() && subset(m.ours.answer, m.stock.answer) && !slices.ContainsFunc(m.stock.answer, needed)
	}},
	{"Name server", func(m *mismatch) bool {
		return len(m.stock.answer) == 0 && len(m.ours.answer) > 0 && (m.name == "ns.dns.cluster.local." || (m.name == "cluster.local." && m.qtype == "NS"))
	}},
}

// TestSameAnswersAsStock compares both ways of use with the kubernetes plugin on random clusters.
func TestSameAnswersAsStock(t *testing.T) {
	c := lab.NewCluster(t, lab.PlainEtcd)
	upstream := lab.Serve(t, "template IN A www.example.org {\nanswer \"{{ .Name }} 9 IN A 192.0.2.80\"\n}\ntemplate ANY ANY . {\nrcode NXDOMAIN\n}")
	used := map[string]int{}
	for i, options := range [][]string{
		{"pods insecure", "ttl 30"},
		{"pods verified", "zonal", "endpoint_pod_names"},
		{"ignore empty_service", "zonal", "namespaces a3"},
		{"labels shown=yes", "pods verified"},
		{"noendpoints", "pods insecure"},
		{"namespace_labels kubernetes.io/metadata.name in (a6)", "endpoint_pod_names"},
	} {
		seed := i + 1
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := randomWorld(seed)
			c.Namespace(t, fmt.Sprint("a", seed), fmt.Sprint("b", seed))
			c.Put(t, w.objects...)
			forward := "forward . " + upstream.Server.String()
			stock := lab.Serve(t, stanza("kubernetes", c.Kubeconfig, options...)+forward)
			for way, ours := range map[string]*lab.Server{
				"alone":  lab.Serve(t, stanza("headless", c.Kubeconfig, options...)+forward),
				"beside": lab.Serve(t, "headless\n"+stanza("kubernetes", c.Kubeconfig, options...)+forward),
			} {
				compare(t, w, way, stock.Client, ours.Client, used)
			}
		})
	}

	t.Logf("replies: %v", used)
	page := lab.Read(t, lab.Path("docs", "differences.md"))
	for _, d := range differences {
		lab.Must(t, lab.Has(page, "| "+d.name+" |"))
		if used[d.name] == 0 {
			t.Errorf("the difference %q was never seen", d.name)
		}
	}
	if used["same records"] < 1000 {
		t.Errorf("only %d replies had records, so the comparison shows little", used["same records"])
	}
}

func compare(t *testing.T, w *world, way string, stock, ours lab.Client, used map[string]int) {
	asker := func(c lab.Client) func(string) canonical {
		return func(question string) canonical {
			query := new(dns.Msg).SetQuestion(fixture.Question(question)).SetEdns0(16384, false)
			reply, err := c.Exchange(query)
			lab.Must(t, err)
			lab.Must(t, lab.Want("question", reply.Question[0], query.Question[0]))
			return canonicalize(reply)
		}
	}
	askStock, askOurs, unlisted := asker(stock), asker(ours), 0
	for _, written := range w.names {
		for _, qtype := range []string{"A", "AAAA", "SRV", "PTR", "TXT", "CNAME", "NS", "SOA", "MX", "HTTPS", "ANY"} {
			question := qtype + " " + written
			name, _ := fixture.Question(question)
			m := &mismatch{w, strings.ToLower(name), qtype, askStock(question), askOurs(question), askStock, askOurs}
			verdict := ""
			if m.stock.equal(m.ours) {
				verdict = map[bool]string{true: "same denial", false: "same records"}[len(m.ours.answer) == 0]
			}
			for _, d := range differences {
				if verdict == "" && d.admits(m) {
					verdict = d.name
				}
			}
			used[verdict]++
			if verdict != "" {
				continue
			}
			t.Errorf("%s: %s\nstock: %v\n ours: %v", way, question, m.stock, m.ours)
			if unlisted++; unlisted > 6 {
				return
			}
		}
	}
}

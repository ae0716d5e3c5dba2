package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

// TestStatefulSet follows a real one with real clients while it scales up, loses a pod and reschedules it.
func TestStatefulSet(t *testing.T) {
	bothWays(t, func(t *testing.T, way int, serve func(...string) *lab.Server) {
		c, ns := shared(), fmt.Sprint("demo", way)
		addr := func(n int) string { return fmt.Sprintf("10.42.%d.%d", way, n) }
		s := serve()
		pod := lab.NewHost(t, "10.244.10.9/24", s.Server, ns)
		resolves := func(name string, want ...string) {
			t.Helper()
			s.Await(t, "A "+name+"."+ns, strings.Join(want, ", "))
			for _, command := range [][]string{{"dig", "+search", "+short", name}, {"busybox", "nslookup", name}, {"getent", "hosts", name}} {
				// busybox fails if any name of the search list is denied, and searches only for a name without a dot.
				if command[0] == "busybox" && strings.Contains(name, ".") {
					command[2] = name + "." + ns + ".svc.cluster.local"
				}
				out, _ := pod.Command(command[0], command[1:]...).CombinedOutput()
				got := slices.DeleteFunc(strings.Fields(string(out)), func(word string) bool { return !strings.HasPrefix(word, "10.42.") })
				if slices.Sort(got); !slices.Equal(got, want) {
					t.Fatalf("%v: want %v, got:\n%s", command, want, out)
				}
			}
		}

		apply(t, ns, service("web-hl", "clusterIP: None, selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]")+statefulSet("web", "web-hl", 2))
		c.RunPod(t, ns+"/web-0", true, addr(12))
		c.RunPod(t, ns+"/web-1", true, addr(13))
		resolves("web-hl", addr(12), addr(13))
		resolves("web-0.web-hl", addr(12))

		s.Expect(t, "A web-2.web-hl."+ns, "NXDOMAIN")
		c.Kubectl(t, "", "scale", "-n", ns, "statefulset/web", "--replicas=3")
		c.RunPod(t, ns+"/web-2", true, addr(14))
		resolves("web-hl", addr(12), addr(13), addr(14))
		resolves("web-2.web-hl", addr(14))
		s.Expect(t, "SRV _http._tcp.web-hl."+ns, fmt.Sprintf("0 33 8080 web-0.web-hl.%[1]s, 0 33 8080 web-1.web-hl.%[1]s, 0 33 8080 web-2.web-hl.%[1]s", ns))
		lab.Must(t, lab.Want("glue", fixture.Brief(s.Ask(t, "SRV _http._tcp.web-hl."+ns).Extra), addr(12)+", "+addr(13)+", "+addr(14)))
		wantEven(t, leaders(t, s.Client, "A web-hl."+ns, 30), 3)

		c.DeletePod(t, ns+"/web-1")
		resolves("web-hl", addr(12), addr(14))
		s.Expect(t, "A web-1.web-hl."+ns, "NXDOMAIN")
		c.RunPod(t, ns+"/web-1", true, addr(99))
		resolves("web-1.web-hl", addr(99))
		s.Expect(t, "PTR "+addr(99), "web-1.web-hl."+ns)
		s.Expect(t, "PTR "+addr(13), "NXDOMAIN")

		c.RunPod(t, ns+"/web-2", false, addr(14))
		resolves("web-hl", addr(12), addr(99))
	})
}

func TestDeploymentAndLegacyEndpoints(t *testing.T) {
	c, manifests := shared(), workload("Deployment", "demoapp", 1, "")
	manifests += service("headless-svc", "clusterIP: None, ipFamilyPolicy: RequireDualStack, selector: {app: demoapp}")
	for _, name := range []string{"e", "d", "c", "b", "a"} {
		manifests += service(name, "selector: {app: demoapp}, ports: [{port: 80}]")
	}
	manifests += service("legacy", "clusterIP: None, ports: [{name: db, port: 5432}]") + `---
{apiVersion: v1, kind: Endpoints, metadata: {name: legacy}, subsets: [{ports: [{name: db, port: 5433}],
  addresses: [{ip: 192.0.2.10, hostname: primary}], notReadyAddresses: [{ip: 192.0.2.11}]}]}`
	apply(t, "apps", manifests)
	pod := deploymentPods(t, "apps", "demoapp", 1)[0]
	c.RunPod(t, "apps/"+pod, true, "10.43.3.58", "fd00:43::58")

	bothWays(t, func(t *testing.T, _ int, serve func(...string) *lab.Server) {
		s := serve()
		s.Await(t, "AAAA headless-svc.apps", "fd00:43::58")
		s.Await(t, "A 10-43-3-58.headless-svc.apps", "10.43.3.58")
		s.Await(t, "PTR 10.43.3.58", strings.ReplaceAll("@headless-svc.apps, @a.apps, @b.apps, @c.apps, @d.apps, @e.apps", "@", "10-43-3-58."))
		s.Expect(t, "A "+pod+".headless-svc.apps", "NXDOMAIN")
		s.Expect(t, "SRV headless-svc.apps", "NODATA")
		s.Await(t, "SRV _db._tcp.legacy.apps", "0 100 5433 primary.legacy.apps")
		s.Expect(t, "A legacy.apps", "192.0.2.10")

		named := serve("endpoint_pod_names", "ptr single")
		named.Expect(t, "A "+pod+".headless-svc.apps", "10.43.3.58")
		named.Expect(t, "PTR 10.43.3.58", pod+".headless-svc.apps")
	})
}

// TestFresh asks too early through "cache 30". A cached answer would last 30 s.
func TestFresh(t *testing.T) {
	bothWays(t, func(t *testing.T, way int, serve func(...string) *lab.Server) {
		c, ns, s := shared(), fmt.Sprint("fresh", way), serve()
		first, second := fmt.Sprintf("10.44.%d.1", way), fmt.Sprintf("10.44.%d.2", way)
		soon := func(question, want string) {
			t.Helper()
			t.Logf("%s: %s", question, lab.Within(t, 3*time.Second, func() error { return s.Check(question, want) }))
		}
		c.Namespace(t, ns)
		s.Expect(t, "A db-1.db."+ns, "NXDOMAIN")
		s.Expect(t, "PTR "+first, "NXDOMAIN")
		c.Put(t, fixture.Service(ns+"/db", "None", "", "ttl=0"), fixture.Slice(ns+"/db", 0, "", "db-1="+first))
		soon("A db-1.db."+ns, first)
		soon("PTR "+first, "db-1.db."+ns)
		lab.Must(t, lab.Want("TTL", s.Ask(t, "A db."+ns).Answer[0].Header().Ttl, 0))
		lab.Must(t, lab.Want("negative TTL", s.Ask(t, "A db-2.db."+ns).Ns[0].Header().Ttl, 1))

		c.Put(t, fixture.Slice(ns+"/db", 0, "", "db-1="+second))
		soon("A db-1.db."+ns, second)
		soon("PTR "+first, "NXDOMAIN")
		c.DeleteService(t, ns+"/db")
		soon("A db-1.db."+ns, "NXDOMAIN")
		virtual := fmt.Sprintf("10.96.0.%d", 50+way)
		c.Put(t, fixture.Service(ns+"/db", virtual, "db:5432"))
		soon("A db."+ns, virtual)
	})
}

func TestRotationIsExact(t *testing.T) {
	c, sizes := shared(), []int{2, 3, 10, 15, 100}
	c.Namespace(t, "rotation")
	for i, n := range sizes {
		c.Put(t, fixture.Fleet(fmt.Sprint("rotation/s", n), fmt.Sprintf("10.45.%d.1", i), n)...)
	}
	directives := stanza("headless", c.Kubeconfig) + "cache 30\nloadbalance\nmultisocket 4\n"
	s := lab.Serve(t, directives)
	for _, n := range sizes {
		name := fmt.Sprintf("s%d.rotation", n)
		clients := []lab.Client{s.From(lab.NewAddr()), s.From(lab.NewAddr())}
		var firsts [5][]string
		for i := range 3 * n {
			if i == n+1 && !s.Reload(t, directives+fmt.Sprint("# ", n)) {
				t.Fatal("the reload failed")
			}
			for j, client := range clients {
				firsts[j] = append(firsts[j], leader(t, client, "A "+name))
				client.Expect(t, "AAAA "+name, "NODATA")
				client.TCP = true
				firsts[2+j] = append(firsts[2+j], leader(t, client, "SRV _http._tcp."+name))
			}
			firsts[4] = append(firsts[4], leader(t, s.From(lab.NewAddr()), "A "+name))
		}
		for _, run := range firsts {
			wantEven(t, run[1:n+1], n)
			wantEven(t, run, n)
		}
	}
}

func TestBesideTakesSiblingSettings(t *testing.T) {
	c := shared()
	c.Namespace(t, "sib-shown", "sib-hidden")
	c.Kubectl(t, "", "label", "namespace", "sib-shown", "sib=yes")
	for i, key := range []string{"sib-shown/a", "sib-shown/b", "sib-hidden/a"} {
		svc, slice := fixture.Service(key, "None", ""), fixture.Slice(key, 0, "", fmt.Sprintf("10.46.0.%d#pod", i+1))
		if svc.Name == "a" {
			svc.Labels, slice.Labels["sib"] = map[string]string{"sib": "yes"}, "yes"
		}
		c.Put(t, svc, slice)
	}
	for option, want := range map[string][3]string{
		"namespaces sib-shown":     {"10.46.0.1", "10.46.0.2", "NXDOMAIN"},
		"namespace_labels sib=yes": {"10.46.0.1", "10.46.0.2", "NXDOMAIN"},
		"labels sib in (yes, si)":  {"10.46.0.1", "NXDOMAIN", "10.46.0.3"},
	} {
		for way, directives := range map[string]string{
			"beside": "headless\n" + stanza("kubernetes", c.Kubeconfig+" lab", option, "endpoint_pod_names", "ttl 30"),
			"alone":  stanza("headless", c.Kubeconfig+" lab", option, "endpoint_pod_names", "ttl 30"),
		} {
			t.Run(way+" "+option, func(t *testing.T) {
				s := lab.Serve(t, directives)
				for i, name := range []string{"pod.a.sib-shown", "pod.b.sib-shown", "pod.a.sib-hidden"} {
					s.Expect(t, "A "+name, want[i])
				}
				lab.Must(t, lab.Want("TTL", s.Ask(t, "A a.sib-shown").Answer[0].Header().Ttl, 30))
				lab.Must(t, lab.Want("answers by headless", s.Metric(t, "coredns_headless_answers_total", `result="answer"`), 3))
			})
		}
	}
}

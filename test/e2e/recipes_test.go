package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

func recipe(t *testing.T, marker, namespace string) string {
	t.Helper()
	return strings.ReplaceAll(docBlock(t, "docs/recipes.md", marker), ".default.", "."+namespace+".")
}

// TestEtcdFormsOneCluster starts each member only once the one before has waited out a lookup of it.
func TestEtcdFormsOneCluster(t *testing.T) {
	t.Parallel()
	c := shared()
	apply(t, "quorum", recipe(t, "unready-pod-names", "quorum")+statefulSet("etcd", "etcd", 3))
	s := alone(t)
	var hosts []*lab.Host
	for i := range 3 {
		pod, host := fmt.Sprint("etcd-", i), lab.NewHost(t, fmt.Sprintf("10.244.2%d.2/24", i), s.Server, "quorum")
		hosts = append(hosts, host)
		c.RunPod(t, "quorum/"+pod, false, host.Addr.String())
		member := host.Command("sh", "-ec", recipe(t, "--initial-cluster", "quorum"))
		member.Env = append(os.Environ(), "POD="+pod, "IP="+host.Addr.String(), "NAMESPACE=quorum", "DATA="+t.TempDir())
		lab.Start(t, member)
		if i < 2 {
			s.Expect(t, fmt.Sprintf("A etcd-%d.etcd.quorum", i+1), "NXDOMAIN")
		}
	}

	clusters := map[uint64]bool{}
	for i, host := range hosts {
		var list struct {
			Header struct {
				ClusterID uint64 `json:"cluster_id"`
			}
			Members []struct{ ClientURLs []string }
		}
		lab.Eventually(t, func() error {
			out, err := host.Command("etcdctl", "--endpoints", fmt.Sprintf("etcd-%d.etcd:2379", i), "member", "list", "-w", "json").Output()
			return errors.Join(err, json.Unmarshal(out, &list))
		})
		lab.Must(t, lab.Want("members", len(list.Members), 3))
		clusters[list.Header.ClusterID] = true
	}
	lab.Must(t, lab.Want("clusters", len(clusters), 1))
	lab.Run(t, hosts[0].Command("etcdctl", "--endpoints", "etcd-0.etcd:2379", "--command-timeout", "30s", "put", "key", "agreed"))
	lab.Must(t, lab.Has(lab.Run(t, hosts[0].Command("etcdctl", "--endpoints", "etcd-2.etcd:2379", "get", "key")), "agreed"))

	s.Expect(t, "PTR "+hosts[1].Addr.String(), "etcd-1.etcd.quorum")
	c.RunPod(t, "quorum/etcd-0", true, hosts[0].Addr.String())
	s.Await(t, "A etcd.quorum", hosts[0].Addr.String())
	s.Expect(t, "SRV _etcd-client._tcp.etcd.quorum", "0 100 2379 etcd-0.etcd.quorum")
}

func TestEarlyWorkerSucceeds(t *testing.T) {
	bothWays(t, func(t *testing.T, way int, serve func(...string) *lab.Server) {
		c, ns := shared(), fmt.Sprint("early", way)
		c.Namespace(t, ns)
		c.Put(t, fixture.Service(ns+"/patient", "None", "", "wait=4s"), fixture.Service(ns+"/hasty", "None", ""))
		s := serve()
		host := lab.NewHost(t, "10.244.13.9/24", s.Server, ns)
		if host.Command("getent", "ahostsv4", "peer.hasty").Run() == nil {
			t.Fatal("a missing peer resolved")
		}

		worker := lab.Start(t, host.Command("getent", "ahosts", "peer.patient"))
		s.AwaitMetric(t, 2, "coredns_headless_held_queries") // A and AAAA
		s.Expect(t, "A hasty."+ns, "NXDOMAIN")
		c.Put(t, fixture.Slice(ns+"/patient", 0, "", "peer=10.54.0.1"))
		lab.Must(t, lab.Want("exit code", worker.Wait(t), 0))
		lab.Must(t, lab.Has(worker.Output(), "10.54.0.1"))
		s.AwaitMetric(t, 0, "coredns_headless_held_queries")
	})
}

func TestHAProxyDoesNotFlap(t *testing.T) {
	t.Parallel()
	c := shared()
	c.Namespace(t, "proxied")
	c.Put(t, fixture.Fleet("proxied/web", "10.70.0.1", 150)...)
	s := alone(t)

	subsets := map[string]bool{}
	for i := range 2 {
		host, socket := lab.NewHost(t, fmt.Sprintf("10.244.3%d.9/24", i), s.Server, "proxied"), filepath.Join(t.TempDir(), "s")
		// Quick lookups and a short memory, so that a subset that moved would show at once.
		config := strings.Replace(recipe(t, "server-template", "proxied"), "backend web", "  timeout resolve 100ms\n  hold obsolete 0s\nbackend web", 1)
		config = "global\n maxconn 200\n stats socket " + socket + "\ndefaults\n mode http\n timeout connect 1s\n timeout client 5s\n timeout server 5s\n" +
			config + "frontend in\n bind 127.0.0.1:9100\n default_backend web\n"
		truncations := func() float64 { return s.Metric(t, "coredns_headless_truncations_total", "SRV") }
		proxy := lab.Start(t, host.Command("haproxy", "-db", "-f", lab.Write(t, "haproxy.cfg", config)))
		members := func() []string {
			conn, err := net.Dial("unix", socket)
			if err != nil {
				return nil
			}
			defer func() { _ = conn.Close() }()
			_, err = fmt.Fprintln(conn, "show servers state web")
			state, readErr := io.ReadAll(conn)
			lab.Must(t, errors.Join(err, readErr))
			return slices.Sorted(slices.Values(regexp.MustCompile(`10\.70\.0\.\d+`).FindAllString(string(state), -1)))
		}

		subset := strings.Count(lab.Run(t, host.Command("dig", "+short", "+search", "+bufsize=8192", "+nocookie", "+ignore", "SRV", "_http._tcp.web")), "\n")
		var first []string
		lab.Eventually(t, func() error {
			first = members()
			return lab.Want("servers", len(first), subset)
		})
		goal := truncations() + 30
		lab.Eventually(t, func() error { return lab.Want("enough lookups", truncations() >= goal, true) })
		if now := members(); !slices.Equal(now, first) || len(now) >= 150 || strings.Contains(proxy.Output(), "entry removed") {
			t.Fatalf("the membership moved, or was not cut: %d servers, then %d", len(first), len(now))
		}
		t.Logf("%d of 150 pods, unchanged over 30 truncated replies", len(first))
		subsets[strings.Join(first, " ")] = true
		proxy.Kill()
	}
	lab.Must(t, lab.Want("different subsets", len(subsets), 2))
}

func TestPrometheusDiscovery(t *testing.T) {
	t.Parallel()
	c := shared()
	c.Namespace(t, "scraped")
	c.Put(t, fixture.Fleet("scraped/web", "10.71.0.1", 150)...)
	host := lab.NewHost(t, "10.244.14.9/24", alone(t).Server, "scraped")
	config := lab.Write(t, "prometheus.yml", recipe(t, "dns_sd_configs", "scraped"))
	lab.Start(t, host.Command("prometheus", "--config.file", config, "--storage.tsdb.path", t.TempDir()))
	awaitTargets := func(want int) {
		t.Helper()
		lab.Eventually(t, func() error {
			page, err := lab.Get(fmt.Sprintf("http://%s:9090/api/v1/targets?state=active", host.Addr))
			return errors.Join(err, lab.Want("targets", strings.Count(page, `.web.scraped.svc.cluster.local:8080/metrics","globalUrl"`), want))
		})
	}
	awaitTargets(150)
	c.Put(t, fixture.Slice("scraped/web", 1, "http:8080"))
	awaitTargets(100)
}

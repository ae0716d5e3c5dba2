package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

// recovery is how soon after a cut changes must show.
const recovery = 5 * time.Second

// outage is a server whose path to its cluster can be broken.
type outage struct {
	*lab.Server
	cluster    *lab.Cluster
	path       *lab.Proxy
	kubeconfig string
	round      int
}

func newOutage(t *testing.T, c *lab.Cluster, token string, options ...string) *outage {
	t.Helper()
	o := &outage{cluster: c, path: lab.NewProxy(t, c.Addr)}
	o.kubeconfig = c.KubeconfigFor(t, o.path.Addr, token)
	c.Put(t, append(fixture.Fleet("default/kept", "10.49.0.1", 2), fixture.Fleet("default/round0", "10.49.1.0", 1)...)...)
	o.Server = lab.Serve(t, o.directives(options...))
	o.AwaitMetric(t, 1, "coredns_headless_source_up")
	return o
}

func (o *outage) directives(options ...string) string {
	return stanza("headless", o.kubeconfig, options...)
}

// change deletes one Service and adds another.
func (o *outage) change(t *testing.T) {
	t.Helper()
	o.cluster.DeleteService(t, fmt.Sprint("default/round", o.round))
	o.round++
	o.cluster.Put(t, fixture.Fleet(fmt.Sprint("default/round", o.round), fmt.Sprint("10.49.1.", o.round), 1)...)
}

// endure checks the answers and the probes until the API server has been silent for a while.
func (o *outage) endure(t *testing.T, silence time.Duration) {
	t.Helper()
	lab.Within(t, silence+lab.Patience, func() error {
		o.Expect(t, "A kept.default", "10.49.0.1, 10.49.0.2")
		o.Expect(t, fmt.Sprintf("A round%d.default", o.round-1), fmt.Sprint("10.49.1.", o.round-1))
		lab.Must(t, o.Ready())
		return lab.Want("silent for long enough", o.Metric(t, "coredns_headless_source_silence_seconds") > silence.Seconds(), true)
	})
	lab.Must(t, lab.Want("up", o.Metric(t, "coredns_headless_source_up"), 0))
}

func (o *outage) recovers(t *testing.T) {
	t.Helper()
	took := lab.Within(t, recovery, func() error {
		o.Expect(t, "A kept.default", "10.49.0.1, 10.49.0.2")
		return errors.Join(
			o.Check(fmt.Sprintf("A round%d.default", o.round), fmt.Sprint("10.49.1.", o.round)),
			o.Check(fmt.Sprintf("A round%d.default", o.round-1), "NXDOMAIN"))
	})
	t.Logf("changes showed after %s", took.Round(10*time.Millisecond))
	o.AwaitMetric(t, 1, "coredns_headless_source_up")
}

func TestOutage(t *testing.T) {
	for _, etcd := range []string{lab.PlainEtcd, lab.StreamingEtcd} {
		t.Run(etcd, func(t *testing.T) {
			c := lab.NewCluster(t, etcd)
			const rights = "services,namespaces,endpointslices.discovery.k8s.io"
			before := c.PlainLists(t)
			o := newOutage(t, c, account(t, c, "default", rights))
			if etcd == lab.StreamingEtcd && c.PlainLists(t) > before {
				t.Fatal("the list was not streamed")
			}

			t.Run("cut, with reloads", func(t *testing.T) {
				o.path.Cut()
				o.change(t)
				o.endure(t, 2*time.Second)
				o.AwaitOutput(t, "no updates for", "known names are still answered", "connection refused")
				lab.Must(t, lab.Want("reloaded", o.Reload(t, o.directives("ttl 9", "namespaces default")), true))
				lab.Must(t, lab.Want("TTL", o.Ask(t, "A kept.default").Answer[0].Header().Ttl, 9))
				// These settings need a new list, which cannot be had.
				lab.Must(t, lab.Want("reloaded", o.Reload(t, o.directives("labels a=b", "startup_timeout 100ms")), false))
				o.AwaitOutput(t, "so the running ones stay")
				// Long enough for client-go's own backoff to pass 5 s.
				o.endure(t, 15*time.Second)
				o.path.Mend(t)
				o.recovers(t)
				o.AwaitOutput(t, "up to date again")
			})
			t.Run("stalled connection", func(t *testing.T) {
				o.path.Stall()
				o.path.Mend(t)
				o.change(t)
				o.recovers(t)
			})
			t.Run("stalled network", func(t *testing.T) {
				o.path.Stall()
				o.change(t)
				o.endure(t, 4*time.Second)
				o.path.Mend(t)
				o.recovers(t)
			})
			t.Run("dropped packets", func(t *testing.T) {
				lab.Run(t, lab.Shell(fmt.Sprintf(`nft 'table ip cut { chain in { type filter hook input priority 0; ip daddr %s drop; }; }'`, o.path.Addr.Addr())))
				o.change(t)
				o.endure(t, 7*time.Second)
				lab.Run(t, lab.Shell("nft delete table ip cut"))
				o.recovers(t)
			})
			t.Run("revoked RBAC", func(t *testing.T) {
				c.Kubectl(t, "", "delete", "clusterrolebinding,clusterrole", "default-"+rights)
				o.path.Cut() // an open watch is not authorized again
				o.change(t)
				o.path.Mend(t)
				o.endure(t, 2*time.Second)
				o.AwaitOutput(t, "is forbidden")
				allow(t, c, "default", rights)
				o.recovers(t)
			})
			// Not a subtest: the API server has to outlive it.
			t.Log("expired version")
			o.path.Cut()
			o.change(t)
			c.KillAPI()
			c.StartAPI(t)
			o.endure(t, 2*time.Second)
			o.path.Mend(t)
			o.recovers(t)
		})
	}
}

// TestNeverDeniesBeforeSync lets the server list Services, but not their slices.
func TestNeverDeniesBeforeSync(t *testing.T) {
	c := shared()
	c.Namespace(t, "half")
	c.Put(t, fixture.Fleet("half/web", "10.49.2.1", 1)...)
	limited := c.KubeconfigFor(t, c.Addr, account(t, c, "half", "services,namespaces"))

	s := lab.NewServer(t, stanza("headless", limited, "startup_timeout 200ms", "fallthrough"))
	s.Launch(t)
	lab.Eventually(t, func() error {
		return lab.Want("has Services", s.Metric(t, "coredns_headless_objects", `"service"`) > 0, true)
	})
	for _, question := range []string{"A web.half", "A gone.half", "PTR 10.49.2.1"} {
		s.Expect(t, question, "SERVFAIL")
	}
	if s.Ready() == nil {
		t.Error("ready before the slices have synced")
	}
	beside := lab.NewServer(t, "headless {\nkubeconfig "+limited+"\n}\n"+stanza("kubernetes", c.Kubeconfig))
	beside.Launch(t)
	beside.Await(t, "A web.half", "10.49.2.1")
	lab.Must(t, lab.Want("replies by headless", beside.Metric(t, "coredns_headless_answers_total"), 0))

	allow(t, c, "half", "endpointslices.discovery.k8s.io")
	s.Await(t, "A web.half", "10.49.2.1")
	s.AwaitReady(t)
}

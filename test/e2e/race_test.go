package e2e

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

// TestNoDataRace has watches, snapshots, holds, transfers, cuts and reloads all at once, under the race detector.
func TestNoDataRace(t *testing.T) {
	c := shared()
	c.Namespace(t, "race")
	c.Put(t, append(fixture.Fleet("race/web", "10.68.0.1", 3, "wait=20ms"), fixture.Pod("race/p", "10.68.1.1"))...)
	path, snapshot := lab.NewProxy(t, c.Addr), filepath.Join(t.TempDir(), "snapshot")
	kubeconfig := c.KubeconfigFor(t, path.Addr, lab.AdminToken)
	directives := func(round int) string {
		return stanza("headless", kubeconfig, "snapshot "+snapshot, []string{"", "isolate", "pods verified"}[round%3]) + "transfer {\nto *\n}"
	}
	s := lab.NewServer(t, directives(0))
	s.Binary = lab.Path("bin", "test", "racedns")
	s.Launch(t)
	pod, done := s.From(netip.MustParseAddr("10.68.1.1")), make(chan struct{})

	var askers sync.WaitGroup
	stop := sync.OnceFunc(func() {
		close(done)
		askers.Wait()
	})
	defer stop()
	for _, question := range []string{"A web.race", "SRV web.race", "PTR 10.68.0.1", "A late.web.race", "NS cluster.local."} {
		askers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				// A packet can be lost while a reload hands the socket over; a reply must be right.
				if reply, err := pod.Exchange(lab.Query(question)); err == nil && len(reply.Answer) == 0 && !strings.Contains(question, "late") {
					t.Errorf("%s: %s", question, fixture.Outcome(reply))
					return
				}
			}
		})
	}
	for round := 1; round <= 6; round++ {
		path.Cut()
		addr := fmt.Sprint("10.68.2.", round)
		c.Put(t, fixture.Slice("race/web", 1, "http:8080", "new="+addr))
		path.Mend(t)
		pod.Await(t, "A new.web.race", addr)
		lab.Must(t, lab.Has(transfer(t, pod, "cluster.local."), "kubernetes.default"))
		s.Metric(t, "coredns_headless_objects")
		lab.Must(t, lab.Want("reloaded", s.Reload(t, directives(round)), true))
		s.AwaitReady(t)
	}
	stop()
	s.Signal(syscall.SIGTERM)
	s.Wait(t)
	lab.Must(t, lab.Has(lab.Read(t, snapshot), "10.68.2.6"))
	// A race in CoreDNS alone is not this test's business.
	for _, report := range strings.Split(s.Output(), "WARNING: DATA RACE")[1:] {
		if regexp.MustCompile(`headless-dns/headless(\.|/internal)`).MatchString(report) {
			t.Errorf("%.4000s", report)
		}
	}
}

package headless

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

func stanzas() []*stanza {
	running.Lock()
	defer running.Unlock()
	var all []*stanza
	for s := range running.replaced {
		all = append(all, s)
	}
	return all
}

func TestWrongChainOrder(t *testing.T) {
	moved := func(name string, to int) []string {
		return slices.Insert(slices.DeleteFunc(slices.Clone(rightOrder), func(s string) bool { return s == name }), to, name)
	}
	last := len(rightOrder) - 1
	for _, tc := range []struct {
		order            []string
		directives       string
		refusal, warning string
	}{
		{moved("acl", last), "acl {\nblock net 192.0.2.0/24\n}", "would skip access control", ""},
		{moved("acl", last), "", "", ""},
		{moved("headless", last), "forward . 127.0.0.1:1", "would never reach it", ""},
		{moved("cache", 1), "cache 30", "", "cache comes before headless"},
		{moved("loadbalance", 1), "loadbalance", "", "loadbalance comes before headless"},
		{rightOrder, "template ANY AAAA {\nrcode NOERROR\n}", "", "headless answers before template"},
		{rightOrder, "cache 30\nloadbalance", "", ""},
	} {
		t.Run(tc.refusal+tc.warning, func(t *testing.T) {
			s, err := start(t, tc.order, block(fromFiles("examples")+tc.directives))
			if tc.refusal != "" {
				lab.Must(t, lab.Has(fmt.Sprint(err), tc.refusal, fixOrder))
				return
			}
			lab.Must(t, err)
			lab.Must(t, lab.Has(s.log.String(), tc.warning))
			lab.Must(t, lab.Want("warnings", strings.Count(s.log.String(), "[WARNING]"), min(len(tc.warning), 1)))
		})
	}
}

func TestSourcesAreSharedAndReleased(t *testing.T) {
	two := block(fromFiles("examples")) + "other.local:0 {\nbind 127.0.0.1\nheadless {\nmanifests examples\nttl 9\n}\n}\n"
	s, err := start(t, rightOrder, two)
	lab.Must(t, err)
	store := stanzas()[0].lease.Store
	shared := func(want int) {
		t.Helper()
		lab.Must(t, lab.Want("stanzas", len(stanzas()), want))
		for _, each := range stanzas() {
			lab.Must(t, lab.Want("store", each.lease.Store, store))
		}
		s.Expect(t, "A zk-0.zk.default", "10.244.0.5")
	}
	shared(2)
	lab.Must(t, s.reload(block(fromFiles("examples", "ttl 1"))))
	shared(1)

	// This load fails after its stanza has started, and gets no callback.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	lab.Must(t, err)
	defer func() { lab.Must(t, taken.Close()) }()
	err = s.reload(fmt.Sprintf(".:%d {\nbind 127.0.0.1\n%s}", taken.Addr().(*net.TCPAddr).Port, fromFiles(t.TempDir())))
	lab.Must(t, lab.Has(fmt.Sprint(err), "address already in use"))
	shared(1)
}

func TestManifestsAreFollowed(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		lab.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		lab.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	// As kubelet updates a ConfigMap volume.
	swap := func(version, addr string) {
		write(version+"/web.json", manifests(t, fixture.Fleet("ns/web", addr, 1)...))
		lab.Must(t, os.Symlink(version, filepath.Join(dir, "..tmp")))
		lab.Must(t, os.Rename(filepath.Join(dir, "..tmp"), filepath.Join(dir, "..data")))
	}
	legacy := func(addr string) string {
		return "kind: Service\nmetadata: {name: db}\nspec: {clusterIP: None}\n---\nkind: Endpoints\nmetadata: {name: db}\n" +
			"subsets:\n- ports: [{port: 5432}]\n  addresses: [{ip: " + addr + ", hostname: one}, {ip: 10.0.0.300}]\n  notReadyAddresses: [{ip: 10.0.0.9}]\n"
	}
	swap("..v1", "10.0.0.1")
	lab.Must(t, os.Symlink("..data/web.json", filepath.Join(dir, "web.json")))
	write("db.yaml", legacy("10.0.1.1"))
	s := serve(t, fromFiles(dir))
	s.Expect(t, "A web.ns", "10.0.0.1")
	s.Expect(t, "SRV db.default", "0 100 5432 one.db.default")
	lab.Must(t, lab.Has(s.log.String(), `db.yaml:8: Endpoints db: subsets[0]: "10.0.0.300" is not an IP address`))

	write("db.yaml", "kind: Service\nmetadata: 7\n")
	lab.Eventually(t, func() error { return lab.Has(s.log.String(), "db.yaml:2: metadata: want a mapping") })
	swap("..v2", "10.0.0.2")
	s.Await(t, "A web.ns", "10.0.0.2")
	s.Expect(t, "A db.default", "10.0.1.1")

	write("db.yaml", legacy("10.0.1.2"))
	s.Await(t, "A db.default", "10.0.1.2")
	lab.Must(t, os.Remove(filepath.Join(dir, "db.yaml")))
	s.Await(t, "A db.default", "NXDOMAIN")

	lab.Must(t, os.Rename(dir, dir+"-gone"))
	lab.Eventually(t, func() error { return lab.Has(s.log.String(), "no such file or directory") })
	s.Expect(t, "A web.ns", "10.0.0.2")
}

func TestHeldQueries(t *testing.T) {
	path := lab.Write(t, "m.json", manifests(t, fixture.Fleet("ns/web", "10.0.0.1", 1, "wait=4s")...))
	s := serve(t, fromFiles(path))
	holds := &stanzas()[0].holds
	held := func() int {
		holds.mu.Lock()
		defer holds.mu.Unlock()
		return holds.total + 1000*max(0, len(holds.byClient)-holds.total) // no client may be left behind
	}
	var askers sync.WaitGroup
	hold := func(n int, question, want string) {
		t.Helper()
		for client, i := s.Client, 1; i <= n; i++ {
			askers.Go(func() {
				if err := client.Check(question, want); err != nil {
					t.Error(err)
				}
			})
			lab.Eventually(t, func() error { return lab.Want("held", held(), i) })
		}
	}

	hold(maxHeldPerClient, "A web-1.web.ns", "10.0.0.2")
	// These are answered while those still wait; the first is past the cap.
	s.Expect(t, "A web-1.web.ns", "NXDOMAIN")
	other := s.From(netip.MustParseAddr("127.0.0.2"))
	other.Expect(t, "A web-0.web.ns", "10.0.0.1")
	other.Expect(t, "AAAA web-0.web.ns", "NODATA")
	other.Expect(t, "A absent.ns", "NXDOMAIN")
	lab.Must(t, lab.Want("held", held(), maxHeldPerClient))
	lab.Must(t, os.WriteFile(path, []byte(manifests(t, fixture.Fleet("ns/web", "10.0.0.1", 2, "wait=4s")...)), 0o600))
	askers.Wait()
	lab.Eventually(t, func() error { return lab.Want("held", held(), 0) })

	// A reload or shutdown lets them go well before their 4 s are up.
	for _, end := range []func() error{
		func() error { return s.reload(block(fromFiles(path))) },
		func() error { return errors.Join(s.instance.ShutdownCallbacks()...) },
	} {
		holds = &stanzas()[0].holds
		hold(3, "A web-2.web.ns", "NXDOMAIN")
		ended := make(chan error)
		go func() { ended <- end() }()
		lab.Within(t, 2*time.Second, func() error { return lab.Want("held", held(), 0) })
		lab.Must(t, <-ended)
		askers.Wait()
	}
}

func TestHoldsHaveATotalCap(t *testing.T) {
	var h holds
	h.open()
	for i := range maxHeld + 1 {
		if entered := h.enter(fixture.Addr("10.0.0.0", i)) != nil; entered != (i < maxHeld) {
			t.Fatalf("query %d: entered %t", i, entered)
		}
	}
}

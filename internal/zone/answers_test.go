package zone

import (
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/fixture"
)

func expect(t *testing.T, r *rig, replies map[string]string) {
	t.Helper()
	for question, want := range replies {
		if got := brief(r.ask(question)); got != want {
			t.Errorf("%s:\n got: %s\nwant: %s", question, got, want)
		}
	}
}

func TestAnswers(t *testing.T) {
	long := strings.Repeat("x", 63)
	leftOver := fixture.Slice("ns/web", 1, "", "10.0.0.9")
	leftOver.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: "web", UID: "old"}}
	recreated := fixture.Service("ns/web", "None", "")
	recreated.UID = "new"

	for name, tc := range map[string]struct {
		options func(*Options)
		objects objects
		replies map[string]string
	}{
		"StatefulSet": {nil, objects{fixture.Service("ns/web", "None", "http:80"), fixture.Slice("ns/web", 0, "http:8080 dns:53/UDP", "web-0=10.0.0.1", "web-1=10.0.0.2", "!web-2=10.0.0.3")}, map[string]string{
			"A web.ns":                       "10.0.0.1, 10.0.0.2",
			"A WEB-1.Web.NS":                 "10.0.0.2",
			"A 10-0-0-1.web.ns":              "10.0.0.1",
			"SRV _http._tcp.web.ns":          "0 50 8080 web-0.web.ns, 0 50 8080 web-1.web.ns",
			"SRV 10-0-0-1.web.ns":            "0 50 53 web-0.web.ns, 0 50 8080 web-0.web.ns",
			"PTR 10.0.0.2":                   "web-1.web.ns",
			"A web-2.web.ns":                 "NXDOMAIN: web-2 is not ready",
			"PTR 10.0.0.3":                   "NXDOMAIN: the endpoint with this address is not ready",
			"A web-3.web.ns":                 "NXDOMAIN: no endpoint named web-3; 3 endpoints, 2 ready",
			"AAAA web.ns":                    "NODATA: no IPv6 address; ask for A",
			"TXT web.ns":                     "NODATA: only A, AAAA and SRV records exist at this name",
			"SRV _grpc._tcp.web.ns":          "NXDOMAIN: no port named grpc; has dns/udp, http",
			"SRV _http._udp.web.ns":          "NXDOMAIN: no such port over udp; has dns/udp, http",
			"SRV _tcp.web.ns":                "NODATA: want _PORT before the protocol; has dns/udp, http",
			"A a.b.c.web.ns":                 "NXDOMAIN: too many labels; want HOST or _PORT._PROTO before the Service",
			`A web-0\.web.ns`:                "NXDOMAIN",
			`A web.ns.svc\.cluster.local.`:   "pass",
			"A web.ns.svc.notcluster.local.": "pass",
		}},
		"none ready": {nil, objects{fixture.Service("ns/web", "None", ""), fixture.Slice("ns/web", 0, "", "!10.0.0.1", "!10.0.0.2", "!10.0.0.3"), fixture.Service("ns/new", "None", "")}, map[string]string{
			"A web.ns": "NXDOMAIN: 3 endpoints, none ready",
			"A new.ns": "NXDOMAIN: no endpoints",
		}},
		"unready pod names": {nil, objects{fixture.Service("ns/db", "None", "", "unready-pod-names=true"), fixture.Slice("ns/db", 0, "db:1", "!db-0=10.0.0.1")}, map[string]string{
			"A db-0.db.ns":       "10.0.0.1",
			"PTR 10.0.0.1":       "db-0.db.ns",
			"A db.ns":            "NODATA: 1 endpoint, none ready",
			"SRV _db._tcp.db.ns": "NXDOMAIN: 1 endpoint, none ready",
			"SRV db-0.db.ns":     "NODATA: not ready, so it has an address but no SRV record",
		}},
		"dual stack": {nil, objects{fixture.Service("ns/web", "None", ""), fixture.Slice("ns/web", 0, "h:1", "web-0=10.0.0.1"), fixture.Slice("ns/web", 1, "h:1", "web-0=fd00::1", "fd00:1::")}, map[string]string{
			"AAAA web-0.web.ns":     "fd00::1",
			"AAAA fd00-1--0.web.ns": "fd00:1::",
			"SRV web.ns":            "0 50 1 fd00-1--0.web.ns, 0 50 1 web-0.web.ns",
			"PTR fd00::1":           "web-0.web.ns",
		}},
		"slices disagree": {nil, objects{fixture.Service("ns/web", "None", ""), fixture.Slice("ns/web", 0, "h:8080", "a=10.0.0.1", "!b=10.0.0.2"), fixture.Slice("ns/web", 1, "h:9090", "b=10.0.0.2"), fixture.Slice("ns/web", 2, "h:8080", "a=10.0.0.1")}, map[string]string{
			"A web.ns":           "10.0.0.1, 10.0.0.2",
			"SRV _h._tcp.web.ns": "0 50 8080 a.web.ns, 0 50 9090 b.web.ns",
			"PTR 10.0.0.1":       "a.web.ns",
		}},
		"no port number": {nil, objects{fixture.Service("ns/web", "None", ""), fixture.Slice("ns/web", 0, "h:", "10.0.0.1")}, map[string]string{
			"A web.ns":           "10.0.0.1",
			"SRV _h._tcp.web.ns": "NODATA: no port with a number",
		}},
		"slices that are not the Service's": {nil, objects{recreated, fixture.Slice("ns/web", 0, "", "10.0.0.1"), leftOver, fixture.Slice("ns/orphan", 0, "", "10.0.0.8")}, map[string]string{
			"A web.ns":     "10.0.0.1",
			"PTR 10.0.0.9": "NXDOMAIN",
			"PTR 10.0.0.8": "NXDOMAIN",
		}},
		"PTR order": {nil, objects{
			fixture.Service("ns/a-metrics", "10.96.0.1", "h:1"), fixture.Slice("ns/a-metrics", 0, "", "10.0.0.1", "10.96.0.1"),
			fixture.Service("ns/b-client", "None", ""), fixture.Slice("ns/b-client", 0, "", "10.0.0.1"), fixture.Service("ns/db", "None", ""), fixture.Slice("ns/db", 0, "", "db-0=10.0.0.1"),
		}, map[string]string{
			"PTR 10.0.0.1": "db-0.db.ns, 10-0-0-1.b-client.ns, 10-0-0-1.a-metrics.ns",
			"PTR 1.0.0.0.0.0.a.0.f.f.f.f" + strings.Repeat(".0", 20) + ".ip6.arpa.": "NXDOMAIN",
			"PTR 10.96.0.1":                "a-metrics.ns",
			"PTR 0.10.in-addr.arpa.":       "interior",
			"PTR 01.0.0.10.in-addr.arpa.":  "NXDOMAIN",
			"PTR 1.1.0.0.10.in-addr.arpa.": "NXDOMAIN",
		}},
		"name over 255 bytes": {func(o *Options) { o.Zones[0] = long + ".local." }, objects{fixture.Service(long+"/"+long, "None", ""), fixture.Slice(long+"/"+long, 0, "h:1", long+"=10.0.0.1", "ok=10.0.0.2")}, map[string]string{
			"A " + long + "." + long + ".svc." + long + ".local.":   "10.0.0.1, 10.0.0.2",
			"SRV " + long + "." + long + ".svc." + long + ".local.": "0 100 1 ok." + long + "." + long + ".svc." + long + ".local.",
			"PTR 10.0.0.1": "NXDOMAIN",
		}},
		"two zones": {func(o *Options) { o.Zones = append(o.Zones, "other.") }, objects{fixture.Service("ns/web", "None", ""), fixture.Slice("ns/web", 0, "h:1", "a=10.0.0.1")}, map[string]string{
			"SRV web.ns.svc.other.": "0 100 1 a.web.ns.svc.other.",
			"SRV web.ns":            "0 100 1 a.web.ns",
			"PTR 10.0.0.1":          "a.web.ns",
		}},
		"the rest of the zone": {func(o *Options) { o.Local = []netip.Addr{netip.MustParseAddr("10.0.0.53")} }, objects{fixture.Service("ns/vip", "10.96.0.1,fd00::1", "h:80"), fixture.Alias("ns/ext", "example.org")}, map[string]string{
			"A vip.ns":                       "10.96.0.1",
			"SRV _h._tcp.vip.ns":             "0 100 80 vip.ns",
			"A ext.ns":                       "example.org.",
			"A x.ext.ns":                     "NXDOMAIN",
			"A ns":                           "NODATA",
			"A nowhere":                      "NXDOMAIN",
			"NS cluster.local.":              "ns.dns.cluster.local.",
			"A ns.dns.cluster.local.":        "10.0.0.53",
			"TXT dns-version.cluster.local.": `"1.1.0"`,
		}},
		"beside a sibling": {func(o *Options) { o.Shared = o.Zones }, objects{fixture.Service("ns/vip", "10.96.0.1", "h:80"), fixture.Slice("ns/vip", 0, "", "10.0.0.2"), fixture.Service("ns/web", "None", ""), fixture.Slice("ns/web", 0, "", "10.0.0.1")}, map[string]string{
			"A web.ns": "10.0.0.1", "PTR 10.0.0.1": "10-0-0-1.web.ns",
			"A vip.ns": "pass", "PTR 10.0.0.2": "pass", "A gone.ns": "pass", "SOA cluster.local.": "pass",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			opts := defaults()
			if tc.options != nil {
				tc.options(&opts)
			}
			r := newRig(opts, tc.objects...)
			expect(t, r, tc.replies)
			if warned := r.tooLong.Load() == 1; warned != strings.Contains(name, "255") {
				t.Errorf("%d warnings of a long name", r.tooLong.Load())
			}
		})
	}
}

func TestBadAnnotationIsIgnoredAndReportedOnce(t *testing.T) {
	for _, bad := range []string{"ttl=-1", "ttl=3601", "rotate=random", "max-answers=0", "wait=5s", "wait=2", "unready-pod-names=yes!", "visible-to=A_B", "tll=1"} {
		r := newRig(defaults(), fixture.Service("ns/web", "None", "", bad), fixture.Slice("ns/web", 0, "", "10.0.0.1"), fixture.Slice("ns/web", 1, "", "10.0.0.2"))
		if got := r.ask("A web.ns").Answer; len(got) != 2 || got[0].Header().Ttl != 5 || r.badAnnotations.Load() != 1 {
			t.Errorf("%s: %d reports, answer %v", bad, r.badAnnotations.Load(), got)
		}
	}
}

func TestRemovedNamesLinger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := defaults()
		opts.Shared, opts.Linger = opts.Zones, 30*time.Second
		r := newRig(opts, fixture.Fleet("ns/web", "10.0.0.1", 1)...)
		r.store.Services.Delete(cluster.Key{Namespace: "ns", Name: "web"})
		expect(t, r, map[string]string{"A web.ns": "NXDOMAIN", "PTR 10.0.0.1": "NXDOMAIN"})
		r.put(fixture.Service("ns/web", "10.96.0.1", "h:1"))
		expect(t, r, map[string]string{"A web.ns": "10.96.0.1"})
		time.Sleep(opts.Linger + time.Second) // synctest's clock
		expect(t, r, map[string]string{"A web.ns": "pass", "PTR 10.0.0.1": "pass"})
	})
}

func TestIsolationDistrustsPodsThatMayHaveLostTheirAddress(t *testing.T) {
	opts := defaults()
	opts.Isolate = true
	r := newRig(opts, fixture.Fleet("ns/web", "10.0.0.1", 1)...)
	terminating, overdue, finished := fixture.Pod("ns/a", "10.1.0.1"), fixture.Pod("ns/b", "10.1.0.2"), fixture.Pod("ns/c", "10.1.0.3")
	terminating.DeletionTimestamp = &metav1.Time{Time: time.Now().Add(time.Hour)}
	overdue.DeletionTimestamp = &metav1.Time{Time: time.Now().Add(-time.Minute)}
	finished.Status.Phase = "Succeeded"
	r.put(terminating, overdue, finished)
	for client, want := range map[string]string{"10.1.0.1": "10.0.0.1", "10.1.0.2": "NXDOMAIN", "10.1.0.3": "NXDOMAIN"} {
		if got := brief(r.askWith(netip.MustParseAddr(client), streamRoom, "A web.ns")); got != want {
			t.Errorf("from %s: got %s, want %s", client, got, want)
		}
	}
}

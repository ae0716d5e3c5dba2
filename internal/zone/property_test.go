package zone

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/fixture"
)

// TestMain seeds the property tests. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// The pools are small, so that objects collide.
var (
	someKeys  = []string{"ns/a", "ns/b"}
	someAddrs = []string{"10.0.0.1", "10.0.0.2", "10.0.0.3", "fd00::1", "fd00::2"}
	somePorts = []string{"", "h:1", "h:2", "h:1 g:1/UDP", "h:"}
)

func questions() (all []string) {
	for _, name := range []string{"a.ns", "b.ns"} {
		for _, front := range []string{"", "x.", "y.", "p.", "10-0-0-1.", "fd00--1.", "_h._tcp.", "_g._udp.", "_tcp.", "east.pin._zone.", "east.prefer._zone."} {
			all = append(all, "A "+front+name, "AAAA "+front+name, "SRV "+front+name)
		}
	}
	for _, addr := range someAddrs {
		all = append(all, "PTR "+addr)
	}
	return all
}

func one(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }

func TestIndexAnswersAsOneBuiltFromScratch(t *testing.T) {
	whole := func(r *Result) string {
		var ttls []uint32
		for _, rr := range r.Answer {
			ttls = append(ttls, rr.Header().Ttl)
		}
		return fmt.Sprint(brief(r), " glue: ", fixture.Brief(r.Extra), " TTLs: ", ttls)
	}
	rapid.Check(t, func(t *rapid.T) {
		opts := defaults()
		opts.Zonal, opts.PodNames, opts.IgnoreEmpty = true, rapid.Bool().Draw(t, "pod names"), rapid.Bool().Draw(t, "ignore empty")
		r, client := newRig(opts), newClient()
		r.put(fixture.Service("ns/a", "None", ""))
		putSlice := func(t *rapid.T) {
			endpoints := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
				return one(t, "", "", "!") + one(t, "", "x=", "y=") + one(t, someAddrs...) + one(t, "", "@east") + one(t, "", "#p")
			}), 0, 5).Draw(t, "endpoints")
			slice := fixture.Slice(one(t, someKeys...), 0, one(t, somePorts...), endpoints...)
			slice.Name = one(t, "s0", "s1", "s2") // so that it can move between Services
			r.put(slice)
		}
		t.Repeat(map[string]func(*rapid.T){
			"put slice": putSlice, "put another": putSlice, "and another": putSlice,
			"put Service": func(t *rapid.T) {
				r.put(fixture.Service(one(t, someKeys...), one(t, "None", "None", "10.0.0.3"), one(t, "", "h:1", "g:2"), one(t, "ttl=5", "ttl=9", "unready-pod-names=true", "rotate=sticky")))
			},
			"delete": func(t *rapid.T) {
				key := cluster.Key{Namespace: "ns", Name: one(t, "a", "b", "s0", "s1", "s2")}
				r.store.Services.Delete(key)
				r.store.Slices.Delete(key)
			},
			"relist": func(t *rapid.T) {
				gone := one(t, "s0", "s1", "none")
				r.store.Slices.Replace(slices.DeleteFunc(r.store.Objects().Slices, func(s *cluster.Slice) bool { return s.Name == gone }))
			},
			// Asking builds the sets, which the next event then has to edit.
			"": func(t *rapid.T) {
				scratch := newRig(opts)
				scratch.store.Load(r.store.Objects())
				for _, question := range questions() {
					got, want := whole(r.askWith(client, streamRoom, question)), whole(scratch.askWith(client, streamRoom, question))
					if got != want {
						t.Fatalf("%s:\n got: %s\nwant: %s", question, got, want)
					}
				}
			},
		})
	})
}

// TestLargeChanges crosses maxEdits, and the sizes at which the SRV weight changes.
func TestLargeChanges(t *testing.T) {
	r := newRig(defaults(), fixture.Service("ns/web", "None", ""))
	for _, n := range []int{3, 50, 51, 900, 2, 101, 1} {
		r.put(fixture.Slice("ns/web", 0, "h:1", fixture.Pods("web", "10.0.0.0", n)...))
		srv := fixture.Data(r.ask("SRV web.ns").Answer)
		weight := fmt.Sprintf("0 %d 1 ", max(1, 100/n))
		if len(r.ask("A web.ns").Answer) != n || len(srv) != n || slices.ContainsFunc(srv, func(s string) bool { return !strings.HasPrefix(s, weight) }) {
			t.Errorf("%d pods: got %d SRV records, such as %s", n, len(srv), srv[0])
		}
	}
}

// TestStableNamesNeverFlicker reads while their slice and Service are being replaced.
func TestStableNamesNeverFlicker(t *testing.T) {
	r := newRig(defaults(), fixture.Fleet("ns/web", "10.0.0.1", 2)...)
	done := make(chan struct{})
	var readers sync.WaitGroup
	for question, want := range map[string]string{"A web-0.web.ns": "10.0.0.1", "PTR 10.0.0.1": "web-0.web.ns", "SRV web.ns": "web-0.web.ns", "A web.ns": "10.0.0.1"} {
		readers.Go(func() {
			for client := netip.MustParseAddr("10.9.9.9"); ; {
				if got := brief(r.askWith(client, streamRoom, question)); !strings.Contains(got, want) {
					t.Errorf("%s: got %s", question, got)
					return
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	for i := range 500 {
		r.put(fixture.Slice("ns/web", 0, fmt.Sprint("h:", 1+i/7), "web-0=10.0.0.1", fmt.Sprint("web-1=10.0.1.", i%200)),
			fixture.Service("ns/web", "None", "", fmt.Sprint("ttl=", i/50)))
	}
	close(done)
	readers.Wait()
}

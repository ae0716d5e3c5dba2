package zone

import (
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/headless-dns/headless/internal/fixture"
)

func distinct(words []string) int { return len(sortedSet(slices.Clone(words))) }

func TestNextPlaceVisitsEachPlaceAndCoversSoon(t *testing.T) {
	for n := 1; n <= 64; n++ {
		for window := 1; window <= n; window++ {
			for start := range n {
				led, seen, place := make([]bool, n), make([]bool, n), start
				for reply := range n {
					led[place] = true
					for i := 0; i < window && reply < 2*((n+window-1)/window); i++ {
						seen[(place+i)%n] = true
					}
					place = nextPlace(place, n, window)
				}
				if slices.Contains(led, false) || slices.Contains(seen, false) || place != start {
					t.Fatalf("%d records, window %d, from %d: led %v, seen in time %v", n, window, start, led, seen)
				}
			}
		}
	}
}

func TestEachEndpointLeadsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 40).Draw(t, "pods")
		room := sizeA * rapid.IntRange(1, 50).Draw(t, "records that fit")
		retries := rapid.Bool().Draw(t, "retries over TCP")
		objs := fixture.Fleet("ns/web", "10.0.0.1", n, "rotate="+one(t, "round_robin", "strict"), "max-answers="+one(t, "all", "all", "1", "2", "6"))
		r := newRig(defaults(), objs...)
		lookUp := func(client netip.Addr) string {
			result := r.askWith(client, room, "A web.ns")
			if result.Truncated && retries {
				result = r.askWith(client, streamRoom, "A web.ns")
			}
			return first(result.Answer)
		}

		// Near the pods, so that strict has something to leave out.
		client, other := fixture.Addr("10.0.0.0", rapid.IntRange(0, 255).Draw(t, "client")), newClient()
		r.askWith(client, streamRoom, "A web.ns")
		lookUp(other)
		var own, fresh, services []string
		for i := range 2 * n {
			own, fresh = append(own, lookUp(client)), append(fresh, lookUp(newClient()))
			services = append(services, first(r.askWith(client, streamRoom, "SRV web.ns").Answer))
			lookUp(other)
			r.put(fixture.Slice("ns/web", 9, "", fmt.Sprint("!10.0.1.", i))) // an update that changes no answer
		}
		for from := range n {
			for name, leaders := range map[string][]string{"one client": own, "new clients": fresh, "SRV": services} {
				if distinct(leaders[from:from+n]) != n {
					t.Fatalf("%s: %v", name, leaders)
				}
			}
		}
	})
}

func TestWindowsShowEveryPodSoon(t *testing.T) {
	const n = 9000
	r := newRig(defaults(), fixture.Fleet("ns/web", "10.0.0.0", n)...)
	for _, retries := range []bool{false, true} {
		client, seen, least := newClient(), map[string]bool{}, 1
		for reply := 0; reply < 2*least; reply++ {
			result := r.askWith(client, 1200, "A web.ns")
			if retries {
				result = r.askWith(client, streamRoom, "A web.ns")
			}
			if result.Truncated == retries || !result.Partial {
				t.Fatalf("retries %t: truncated %t, partial %t", retries, result.Truncated, result.Partial)
			}
			least = (n + len(result.Answer) - 1) / len(result.Answer)
			for _, addr := range fixture.Data(result.Answer) {
				seen[addr] = true
			}
		}
		if len(seen) != n {
			t.Errorf("retries %t: saw %d of %d", retries, len(seen), n)
		}
	}
	if r.cuts.Load() != 1 {
		t.Errorf("the cuts were reported %d times", r.cuts.Load())
	}
}

func TestStrictLeavesOutOnlyCloserAddresses(t *testing.T) {
	pods := []string{"10.244.1.5", "10.244.1.200", "10.244.2.7", "10.244.3.9", "10.245.0.1"}
	r := newRig(defaults(), fixture.Service("ns/web", "None", "", "rotate=strict"), fixture.Slice("ns/web", 0, "", pods...))
	want := map[string]string{
		"10.244.1.5":   "10.244.1.200, 10.244.1.5, 10.244.2.7, 10.244.3.9, 10.245.0.1",
		"10.244.1.200": "10.244.1.200, 10.244.2.7, 10.244.3.9, 10.245.0.1",
		"10.244.2.7":   "10.244.2.7, 10.244.3.9, 10.245.0.1",
		"10.244.3.9":   "10.244.2.7, 10.244.3.9, 10.245.0.1",
		"10.245.0.1":   "10.245.0.1",
	}
	for range pods {
		result := r.askWith(netip.MustParseAddr("10.244.1.9"), streamRoom, "A web.ns")
		if got := brief(result); got != want[first(result.Answer)] || result.Truncated {
			t.Errorf("led by %s: got %s", first(result.Answer), got)
		}
	}
	if got := r.askWith(netip.MustParseAddr("fd00::9"), streamRoom, "A web.ns").Answer; len(got) != 1 {
		t.Errorf("asked over IPv6: got %v", got)
	}
}

func TestNoneIsOneSortedOrder(t *testing.T) {
	r := newRig(defaults(), fixture.Fleet("ns/web", "10.0.0.9", 3, "rotate=none")...)
	for range 3 {
		got := fmt.Sprint(fixture.Data(r.ask("A web.ns").Answer), first(r.ask("SRV web.ns").Answer))
		if want := "[10.0.0.9 10.0.0.10 10.0.0.11]0 33 8080 web-0.web.ns" + fixture.Suffix; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSubsetsAreStableAndEven(t *testing.T) {
	for name, tc := range map[string]struct {
		question    string
		pods, room  int
		annotations []string
		hottest     float64 // as a multiple of the mean
	}{
		"SRV":            {"SRV _http._tcp.web.ns", 150, 4000, nil, 1.3},
		"sticky SRV":     {"SRV _http._tcp.web.ns", 150, 4000, []string{"rotate=sticky"}, 1.3},
		"sticky, 1 of 5": {"A web.ns", 5, 4000, []string{"rotate=sticky", "max-answers=1"}, 1.15},
		"sticky, 40":     {"A web.ns", 600, 4000, []string{"rotate=sticky", "max-answers=40"}, 1.5},
	} {
		t.Run(name, func(t *testing.T) {
			const clients = 1500
			rigOf := func(n int) *rig {
				return newRig(defaults(), fixture.Fleet("ns/web", "10.0.0.0", n, tc.annotations...)...)
			}
			r, replica, scaled := rigOf(tc.pods), rigOf(tc.pods), rigOf(tc.pods+1)
			load, total := map[string]int{}, 0
			for i := range clients {
				client := fixture.Addr("10.8.0.0", i)
				subset := func(r *rig) []string { return sortedSet(fixture.Data(r.askWith(client, tc.room, tc.question).Answer)) }
				own := subset(r)
				for _, record := range own {
					load[record]++
					total++
				}
				if i%10 != 0 {
					continue
				}
				after := subset(scaled)
				lost := slices.DeleteFunc(slices.Clone(own), func(record string) bool { return slices.Contains(after, record) })
				if !slices.Equal(own, subset(r)) || !slices.Equal(own, subset(replica)) || len(lost) > 2 {
					t.Fatalf("the subset of %s moved; one more pod cost it %d", client, len(lost))
				}
			}
			for record, n := range load {
				if share := float64(n*tc.pods) / float64(total); len(load) != tc.pods || share > tc.hottest {
					t.Fatalf("%d of %d pods are used; %s has %.2f of the mean", len(load), tc.pods, record, share)
				}
			}
		})
	}
}

func TestSubsetRotatesWithinItself(t *testing.T) {
	r, client := newRig(defaults(), fixture.Fleet("ns/web", "10.0.0.0", 150)...), newClient()
	var leaders []string
	for range r.askWith(client, 1200, "SRV web.ns").Answer {
		leaders = append(leaders, first(r.askWith(client, 1200, "SRV web.ns").Answer))
	}
	if len(leaders) < 20 || distinct(leaders) != len(leaders) {
		t.Errorf("got %v", leaders)
	}
}

func TestReplicasDoNotStartInStep(t *testing.T) {
	q, starts := Query{lower: "web.", Client: newClient()}, map[int]bool{}
	for range 4 {
		replica := &table{seed: rotation.seed}
		starts[replica.begin(&q, 1_000_000, 1).place(1_000_000, false)] = true
	}
	if len(starts) == 1 {
		t.Errorf("all start at %v", starts)
	}
}

func TestMillionClientsCostNoMemory(t *testing.T) {
	r, steady := newRig(defaults(), fixture.Fleet("ns/web", "10.0.0.1", 10)...), newClient()
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	var leaders []string
	q, result := Query{Name: "web.ns" + fixture.Suffix, Type: 1, Client: netip.MustParseAddr("11.0.0.0"), Room: 500, StreamRoom: 500}, Result{}
	for i := range 1_000_000 {
		q.Client = q.Client.Next()
		r.Resolve(&q, &result)
		if i >= 990_000 && i%1000 == 0 {
			leaders = append(leaders, first(r.askWith(steady, 500, "A web.ns").Answer))
		}
	}
	if grown := heap() - before; grown > 1<<20 || distinct(leaders) != 10 {
		t.Errorf("the heap grew by %d bytes; a steady client got %v", grown, leaders)
	}
}

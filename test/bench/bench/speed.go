package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

type workload struct {
	name      string
	questions []string
	target    float64 // as a multiple of cached stock
}

func numbered(format string, n int) []string {
	out := make([]string, n)
	for i := range out {
		out[i] = fmt.Sprintf(format, i)
	}
	return out
}

func smallServices(n int) (objs []metav1.Object) {
	for i := range n {
		objs = append(objs, fixture.Fleet(fmt.Sprint("default/svc", i), fixture.Addr("10.1.0.0", 3*i).String(), 3)...)
	}
	return objs
}

// zoneFile gives the floor and NSD the same records. It leaves out those that no workload asks for.
func zoneFile(t lab.T, objs []metav1.Object, workloads []workload) string {
	asked := map[string]bool{}
	for _, w := range workloads {
		for _, question := range w.questions {
			asked[question] = true
		}
	}
	var zone strings.Builder
	zone.WriteString("cluster.local. 5 SOA ns.cluster.local. host.cluster.local. 1 1 1 1 1\ncluster.local. 5 NS ns.cluster.local.\n")
	add := func(kind, name, data string) {
		if asked[kind+" "+name] {
			fmt.Fprintf(&zone, "%s%s 5 %s %s\n", name, fixture.Suffix, kind, data)
		}
	}
	for _, obj := range objs {
		if slice, ok := obj.(*discoveryv1.EndpointSlice); ok {
			service := slice.Labels[discoveryv1.LabelServiceName] + "." + slice.Namespace
			for _, e := range slice.Endpoints {
				add("A", service, e.Addresses[0])
				add("A", *e.Hostname+"."+service, e.Addresses[0])
				add("SRV", "_http._tcp."+service, "0 1 8080 "+*e.Hostname+"."+service+fixture.Suffix)
			}
		}
	}
	return lab.Write(t, "zone", zone.String())
}

var contenders = []string{"headless", "Cached stock", "Uncached stock", "Floor", "NSD"}

func speed(t lab.T) string {
	workloads := []workload{
		{"A, 200 Services of 3 pods", numbered("A svc%d.default", 200), 1.2},
		{"per-pod A, 5,000 pods", numbered("A big-%d.big.default", 5000), 1.4},
		{"A, 100 pods", []string{"A web.default"}, 1.5},
		{"SRV, 100 pods", []string{"SRV _http._tcp.web.default"}, 1.8},
		{"A, 1,000 pods, cut to 4096 bytes", []string{"A wide.default"}, 4},
	}
	objs := slices.Concat(smallServices(200), fixture.Fleet("default/big", "10.2.0.0", 5000),
		fixture.Fleet("default/web", "10.3.0.0", 100), fixture.Fleet("default/wide", "10.4.0.0", 1000))
	api, zone := newGeneratedAPI(t, true, objs...), zoneFile(t, objs, workloads)
	floor := launch(t, lab.Path("bin", "bench", "floor"), "floor "+zone, true)
	floor.awaitUp(t)
	servers := []*server{serve(t, ours, api.kubeconfig, true), serve(t, cached, api.kubeconfig, true), serve(t, uncached, api.kubeconfig, true), floor, startNSD(t, zone)}
	spreadClients(t)

	ratios := newTable("Work", "headless", "Target", "Uncached stock", "Floor", "NSD", "headless ÷ floor")
	raw := newTable(append([]string{"Work"}, contenders...)...)
	var bars []barGroup
	for row, w := range workloads {
		log.Print(w.name)
		sameAnswers(t, servers[:4], w.questions[0])
		queries := queryFile(t, w.questions...)
		if *profile != "" {
			takeProfile(t, servers[0], queries, fmt.Sprintf("headless-%d.pprof", row+1))
			takeProfile(t, floor, queries, fmt.Sprintf("floor-%d.pprof", row+1))
			continue
		}
		turns := race(t, servers, slices.Repeat([]string{queries}, len(servers)))
		group, cells := barGroup{name: w.name}, []string{w.name}
		for _, own := range turns {
			group.values = append(group.values, against(own, turns[1]))
			usual := typical(own)
			cells = append(cells, fmt.Sprintf("%.1fk, %s ms, %.2g%%", usual.perCPUSecond/1000, millis(usual.p99), 100*float64(usual.lost)/float64(usual.sent)))
		}
		v := group.values
		ratios.row(w.name, "**"+ratio(v[0])+"**", fmt.Sprint(w.target), ratio(v[2]), ratio(v[3]), ratio(v[4]), ratio(against(turns[0], turns[3])))
		raw.row(cells...)
		group.values = v[:4] // NSD would flatten the rest
		bars = append(bars, group)
	}
	if *profile != "" {
		return ""
	}
	plot := barChart("Answers per CPU-second, as a multiple of cached stock", contenders[:4], bars)
	lab.Must(t, os.WriteFile(lab.Path("docs", "speed.svg"), []byte(plot), 0o644))
	return ratios.String() + "\nAnswers per CPU-second, p99 latency and loss:\n\n" + raw.String()
}

// sameAnswers makes sure that no server is quick because it says less.
func sameAnswers(t lab.T, servers []*server, question string) {
	var counts []int
	for _, s := range servers {
		query := lab.Query(question)
		query.IsEdns0().SetUDPSize(4096)
		reply, err := s.Exchange(query)
		lab.Must(t, err)
		counts = append(counts, len(reply.Answer))
	}
	if slices.Min(counts) == 0 || slices.Max(counts)-slices.Min(counts) > 1 {
		t.Fatalf("%s: the servers give %v records", question, counts)
	}
}

func takeProfile(t lab.T, s *server, queries, name string) {
	wait := startLoad(t, s, queries, 6*time.Second)
	data, err := lab.Get("http://" + s.addr(6053) + "/debug/pprof/profile?seconds=5")
	lab.Must(t, err)
	wait()
	lab.Must(t, os.WriteFile(filepath.Join(*profile, name), []byte(data), 0o644))
}

// scale compares the cost of a query in a small and a large cluster.
func scale(t lab.T) string {
	spreadClients(t)
	figures := newTable("Work", "From", "To", "headless", "Uncached stock")
	start := func(objs []metav1.Object) (headless, stock *server) {
		api := newGeneratedAPI(t, true, objs...)
		return serve(t, ours, api.kubeconfig, true), serve(t, uncached, api.kubeconfig, true)
	}
	measure := func(servers []*server, name, from, to string, small, large []string) {
		log.Print(name)
		turns := race(t, servers, slices.Repeat([]string{queryFile(t, small...), queryFile(t, large...)}, 2))
		figures.row(name, from, to, "**"+ratio(against(turns[0], turns[1]))+"**", ratio(against(turns[2], turns[3])))
	}

	servers := make([]*server, 4)
	servers[0], servers[2] = start(fixture.Fleet("default/web", "10.2.0.0", 500))
	servers[1], servers[3] = start(fixture.Fleet("default/web", "10.2.0.0", 5000))
	for _, w := range []workload{{name: "A", questions: []string{"A web.default"}}, {name: "SRV", questions: []string{"SRV _http._tcp.web.default"}}} {
		measure(servers, w.name, "500 pods", "5,000", w.questions, w.questions)
	}
	measure(servers, "per-pod A", "500 pods", "5,000", numbered("A web-%d.web.default", 500), numbered("A web-%d.web.default", 5000))

	servers[0], servers[2] = start(smallServices(1000))
	servers[1], servers[3] = start(smallServices(10_000))
	measure(servers, "A, 3 pods each", "1,000 Services", "10,000", numbered("A svc%d.default", 1000), numbered("A svc%d.default", 10_000))
	return figures.String()
}

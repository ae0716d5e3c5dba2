package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

const (
	namespaceCount = 50
	// settle lets Go return what a start or a relist no longer needs.
	settle = 10 * time.Second
)

// bigCluster has n Services of 15 endpoints each, as the controller writes them. A tenth are headless.
// Its questions make a server build what a cluster's clients would have it build.
func bigCluster(n int) (objs []metav1.Object, questions []string) {
	for i := range n {
		key := fmt.Sprintf("team-%d/service-%d", i%namespaceCount, i)
		meta := fixture.Meta(key)
		name, headless := meta.Name+"."+meta.Namespace, i%10 == 0
		svc, slice := fixture.Service(key, fixture.Addr("10.96.1.0", i).String(), "http:80"), fixture.Slice(key, 0, "http:8080")
		questions = append(questions, "A "+name)
		if headless {
			svc = fixture.Service(key, "None", "http:80")
			questions = append(questions, "SRV _http._tcp."+name, "A "+meta.Name+"-0."+name)
		}
		svc.Labels = map[string]string{"app.kubernetes.io/name": meta.Name}
		svc.Spec.Selector, slice.Labels[discoveryv1.LabelManagedBy] = svc.Labels, "endpointslice-controller.k8s.io"
		for j := range 15 {
			pod := &corev1.ObjectReference{Kind: "Pod", Namespace: meta.Namespace, Name: fmt.Sprintf("%s-66db74fcfc-%05d", meta.Name, j)}
			pod.UID = types.UID(fmt.Sprintf("%08x-7c1d-4e0b-9a55-%012x", i, j))
			e := discoveryv1.Endpoint{
				Addresses: []string{fixture.Addr("10.128.0.1", i*15+j).String()}, TargetRef: pod,
				Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)},
				NodeName:   new(fmt.Sprint("node-", (i+j*31)%1000)), Zone: new(fmt.Sprint("zone-", j%3)),
			}
			if headless {
				pod.Name = fmt.Sprint(meta.Name, "-", j)
				e.Hostname = &pod.Name
			}
			slice.Endpoints = append(slice.Endpoints, e)
		}
		objs = append(objs, svc, slice)
	}
	return objs, questions
}

// footprint is memory above idle in MiB, and the time from start to the first answer.
type footprint struct {
	steady, peak float64
	first        time.Duration
}

// weigh measures stock, headless and both together. relist must add objects while making every watch expire.
func weigh(t lab.T, kubeconfig string, idle float64, questions []string, relist func(added []metav1.Object)) [3]footprint {
	var prints [3]footprint
	var servers [3]*server
	var starts [3][]time.Duration
	for range 5 {
		for i, contender := range []string{uncached, ours, beside} {
			if servers[i] != nil {
				servers[i].Kill()
			}
			began := time.Now()
			servers[i] = launch(t, lab.Path("bin", "coredns"), fmt.Sprintf(contender, kubeconfig), false)
			servers[i].Await(t, "A service-0-0.service-0.team-0", "10.128.0.1")
			starts[i] = append(starts[i], time.Since(began))
		}
	}
	for _, s := range servers {
		for _, question := range questions {
			lab.Must(t, lab.Want(question, len(s.Ask(t, question).Answer) > 0, true))
		}
	}
	time.Sleep(settle)
	for i, s := range servers {
		prints[i].first, prints[i].steady = quantile(starts[i], 0.5), s.memory(t, "VmRSS")-idle
	}

	relist(slices.Concat(fixture.Fleet("team-0/late", "10.5.0.1", 1), []metav1.Object{fixture.Service("team-0/late-vip", "10.96.0.99", "http:80"), fixture.Slice("team-0/late-vip", 0, "", "10.5.0.2")}))
	for i, s := range servers {
		// The second is the stock plugin's to answer, where it runs.
		for question, want := range map[string]string{"A late.team-0": "10.5.0.1", "A 10-5-0-2.late-vip.team-0": "10.5.0.2"} {
			lab.Within(t, 3*lab.Patience, func() error { return s.Check(question, want) })
		}
		prints[i].peak = s.memory(t, "VmHWM") - idle
	}
	return prints
}

func memory(t lab.T) string {
	empty := serve(t, uncached, newGeneratedAPI(t, true).kubeconfig, false)
	time.Sleep(settle)
	idle := empty.memory(t, "VmRSS")

	figures := newTable("Cluster", "List", "Steady", "Peak", "First answer", "Beside `kubernetes`: steady, peak")
	report := func(size, list string, p [3]footprint) {
		stock, own, both := p[0], p[1], p[2]
		figures.row(size, list,
			fmt.Sprintf("**%.2f** (%.0f of %.0f MiB)", own.steady/stock.steady, own.steady, stock.steady),
			fmt.Sprintf("**%.2f** (%.0f of %.0f MiB)", own.peak/stock.peak, own.peak, stock.peak),
			fmt.Sprintf("**%.2f** (%.2f of %.2f s)", own.first.Seconds()/stock.first.Seconds(), own.first.Seconds(), stock.first.Seconds()),
			fmt.Sprintf("%+.0f MiB, %+.0f MiB", both.steady-stock.steady, both.peak-stock.peak))
	}
	for _, list := range []string{"plain", "streamed"} {
		log.Print("memory: real API server, ", list)
		report("5,000 Services", list, weighReal(idle, list == "streamed"))
	}
	for _, list := range []string{"plain", "streamed"} {
		log.Print("memory: generated, ", list)
		part := &lab.Program{}
		objs, questions := bigCluster(50_000)
		api := newGeneratedAPI(part, list == "streamed", objs...)
		report("50,000, generated", list, weigh(part, api.kubeconfig, idle, questions, func(added []metav1.Object) {
			api.add(added...)
			api.expire()
		}))
		part.Close()
	}
	return figures.String() + fmt.Sprintf("\nIdle is %.0f MiB.\n", idle)
}

func weighReal(idle float64, streamed bool) [3]footprint {
	t := &lab.Program{}
	defer t.Close()
	etcd, flags := lab.StreamingEtcd, []string(nil)
	if !streamed {
		etcd, flags = lab.PlainEtcd, []string{"--feature-gates=WatchList=false"}
	}
	c := lab.NewCluster(t, etcd, flags...)
	c.Namespace(t, numbered("team-%d", namespaceCount)...)
	objs, questions := bigCluster(5000)
	c.Put(t, objs...)
	path, lists := lab.NewProxy(t, c.Addr), c.PlainLists(t)
	return weigh(t, c.KubeconfigFor(t, path.Addr, lab.AdminToken), idle, questions, func(added []metav1.Object) {
		lab.Must(t, lab.Want("lists were streamed", c.PlainLists(t) == lists, streamed))
		path.Cut()
		c.Put(t, added...)
		c.KillAPI()
		c.StartAPI(t)
		path.Mend(t)
	})
}

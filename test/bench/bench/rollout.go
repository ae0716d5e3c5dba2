package main

import (
	"log"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

// rolling is a server whose large Service is having its pods replaced.
type rolling struct {
	*server
	t       lab.T
	api     *generatedAPI
	big     []metav1.Object
	other   *discoveryv1.EndpointSlice
	pods    int
	changes int
}

func newRolling(t lab.T, contender string, pods int) *rolling {
	other := fixture.Fleet("default/other", "10.3.0.0", 3)
	r := &rolling{t: t, pods: pods, big: fixture.Fleet("default/web", "10.2.0.0", pods), other: other[1].(*discoveryv1.EndpointSlice)}
	r.api = newGeneratedAPI(t, true, append(other, r.big...)...)
	r.server = serve(t, contender, r.api.kubeconfig, true)
	for _, question := range rolloutQuestions {
		r.Ask(t, question) // so that there are records to keep up to date
	}
	return r
}

var rolloutQuestions = []string{"A web.default", "SRV _http._tcp.web.default", "A web-7.web.default", "A other.default"}

// move gives an endpoint a new address, and returns a function that waits until that is answered.
func (r *rolling) move(slice *discoveryv1.EndpointSlice, at int) func() time.Duration {
	r.changes++
	e, addr := &slice.Endpoints[at], fixture.Addr("10.8.0.0", r.changes*7919%500_000).String()
	e.Addresses = []string{addr}
	question, sent := "A "+*e.Hostname+"."+slice.Labels[discoveryv1.LabelServiceName]+".default", time.Now()
	r.api.modified(slice)
	return func() time.Duration {
		for err := r.Check(question, addr); err != nil; err = r.Check(question, addr) {
			if time.Since(sent) > lab.Patience {
				r.t.Fatalf("%v", err)
			}
		}
		return time.Since(sent)
	}
}

func (r *rolling) replace(pod int) func() time.Duration {
	return r.move(r.big[1+pod%r.pods/100].(*discoveryv1.EndpointSlice), pod%100)
}

// cpuPerEvent replaces pods as fast as the server takes it, with no query load.
func (r *rolling) cpuPerEvent() time.Duration {
	const events = 5000
	before := r.cpu(r.t)
	for pod := range events - 1 {
		r.replace(pod)
	}
	r.replace(events - 1)()
	return (r.cpu(r.t) - before) / events
}

func rollout(t lab.T) string {
	const pods, every = 5000, 2 * time.Millisecond
	figures := newTable("", "Event to answer, p99", "Another Service's, p99", "Query p99", "The same, no rollout", "CPU an event, 5,000 pods ÷ 500")
	queries := queryFile(t, rolloutQuestions...)
	for _, c := range []struct{ name, directives string }{{"headless", ours}, {"Uncached stock", uncached}} {
		log.Print("rollout: ", c.name)
		small, large := newRolling(t, c.directives, pods/10), newRolling(t, c.directives, pods)
		var growth []float64
		for range 5 {
			growth = append(growth, large.cpuPerEvent().Seconds()/small.cpuPerEvent().Seconds())
		}

		quiet := startLoad(t, large.server, queries, pods*every, "-Q", "100")()
		wait := startLoad(t, large.server, queries, pods*every, "-Q", "100")
		var own, others []time.Duration
		for start, pod := time.Now(), 0; pod < pods; pod++ {
			time.Sleep(time.Until(start.Add(time.Duration(pod) * every)))
			switch answered := large.replace(pod); pod % 10 {
			case 0:
				own = append(own, answered())
			case 5:
				others = append(others, large.move(large.other, 0)())
			}
		}
		figures.row(c.name, millis(quantile(own, 0.99))+" ms", millis(quantile(others, 0.99))+" ms",
			millis(wait().p99)+" ms", millis(quiet.p99)+" ms", ratio(quantile(growth, 0.5)))
	}
	return figures.String()
}

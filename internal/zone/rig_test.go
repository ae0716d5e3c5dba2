package zone

import (
	"net/netip"
	"sync/atomic"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/source/trim"
)

type objects = []metav1.Object

// rig is an Index on a synced Store, and what it has reported.
type rig struct {
	*Index
	badAnnotations, tooLong, cuts atomic.Int32
}

func (r *rig) BadAnnotation(cluster.Key, error) { r.badAnnotations.Add(1) }
func (r *rig) NameTooLong(cluster.Key, string)  { r.tooLong.Add(1) }
func (r *rig) Cut(string, uint16, int, int)     { r.cuts.Add(1) }

func defaults() Options {
	return Options{
		Zones: []string{"cluster.local.", arpa4, arpa6}, NegativeTTL: 1, Pods: PodsDisabled,
		Policy: Policy{TTL: 5, Rotate: RoundRobin},
	}
}

func newRig(opts Options, objs ...metav1.Object) *rig {
	store := cluster.NewStore()
	store.Load(cluster.Objects{Namespaces: []*cluster.Namespace{{Key: cluster.Key{Name: "ns"}}}})
	r := &rig{}
	r.Index = New(store, opts, r)
	r.put(objs...)
	return r
}

func (r *rig) put(objs ...metav1.Object) {
	for _, obj := range objs {
		switch obj := obj.(type) {
		case *corev1.Service:
			plain, _ := trim.Service(obj)
			r.store.Services.Put(plain)
		case *discoveryv1.EndpointSlice:
			plain, _ := trim.Slice(obj)
			r.store.Slices.Put(plain)
		case *corev1.Pod:
			plain, _ := trim.Pod(obj)
			r.store.Pods.Put(plain)
		}
	}
}

var clients atomic.Int32

// newClient returns an address that no test has used, as rotation is process-wide.
func newClient() netip.Addr { return fixture.Addr("172.16.0.0", int(clients.Add(1))) }

const streamRoom = 65000

func (r *rig) askWith(client netip.Addr, room int, question string) *Result {
	q := Query{Client: client, Room: room, StreamRoom: streamRoom}
	q.Name, q.Type = fixture.Question(question)
	var result Result
	r.Resolve(&q, &result)
	return &result
}

func (r *rig) ask(question string) *Result { return r.askWith(newClient(), streamRoom, question) }

// brief gives a Result as its records, or as its outcome and reason.
func brief(r *Result) string {
	if len(r.Answer) > 0 {
		return fixture.Brief(r.Answer)
	}
	words := map[Outcome]string{Pass: "pass", NoData: "NODATA", NoName: "NXDOMAIN", Interior: "interior", Unknown: "SERVFAIL"}[r.Outcome]
	if r.Why != "" {
		words += ": " + r.Why
	}
	return words
}

func first(rrs []dns.RR) string { return fixture.Data(rrs[:1])[0] }

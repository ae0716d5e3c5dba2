package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/source/trim"
	"github.com/headless-dns/headless/internal/text"
	"github.com/headless-dns/headless/internal/zone"
)

// Explanation is what a server answers to a question, and how that comes about.
type Explanation struct {
	Name     string    `json:"name"`
	Type     string    `json:"type"`
	Resolves bool      `json:"resolves"`
	Status   string    `json:"status"`
	Reason   string    `json:"reason,omitempty"` // the server's Extended DNS Error
	Records  []string  `json:"records"`
	Chain    []Link    `json:"chain"`
	Findings []Finding `json:"findings"`
}

// Link is a step on the way from a workload to its records.
type Link struct {
	Stage  string `json:"stage"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// explainer builds an Explanation.
type explainer struct {
	findings
	*Explanation
	Question
	qtype uint16
	index *zone.Index
}

// Explain answers q as the server would, and says where the chain breaks.
func (w *World) Explain(q Question, qtype uint16) *Explanation {
	out := &Explanation{Name: q.Name, Type: dns.Type(qtype).String(), Records: []string{}}
	e := explainer{findings{w, []Finding{}}, out, q, qtype, w.index()}
	e.resolve()
	switch {
	case q.zone == "":
		e.add("zone", nil, "", "the name is in none of the server's zones (%s)", strings.Join(w.Config.Zones, " ")).
			fix("Service names end in svc.%s; PTR needs in-addr.arpa and ip6.arpa among the zones", w.Config.Forward()[0])
	case q.Addr.IsValid():
		e.explainAddress()
	case q.Parts.Kind == "svc" && q.Parts.Service != "":
		e.explainName()
	case !e.Resolves && q.Parts.Kind == "pod":
		e.add("pods-option", nil, "", "no such pod name; the server has: pods %s", w.Config.Pods).fix("names under pod need pods insecure or pods verified, and a dashed address")
	case !e.Resolves:
		e.add("shape", nil, "", "this is not a Service's name").fix("ask for [HOST.]SERVICE.NAMESPACE.svc.%s", q.zone)
	}
	if !e.Resolves && !HasFault(e.list) {
		e.add("no-records", nil, "", "%s", cmp.Or(e.Reason, "the name has no record of this type")).
			fix("if the links above look right, the EndpointSlice controller may be behind; ask again shortly")
	}
	detail := text.Count(len(e.Records), e.Type+" record")
	if !e.Resolves {
		detail = strings.TrimSuffix(e.Status+": "+e.Reason, ": ")
	}
	e.link("Records", e.Resolves, "%s", detail)
	out.Findings = e.list
	return out
}

func (e *explainer) link(stage string, ok bool, format string, args ...any) {
	e.Chain = append(e.Chain, Link{stage, ok, fmt.Sprintf(format, args...)})
}

func (e *explainer) resolve() {
	var result zone.Result
	const room = 1 << 30
	e.index.Resolve(&zone.Query{Name: e.Question.Name, Type: e.qtype, Room: room, StreamRoom: room}, &result)
	e.Resolves, e.Reason = len(result.Answer) > 0, result.Why
	switch result.Outcome {
	case zone.Answered, zone.Alias:
		e.Status = "NOERROR"
	case zone.NoName:
		e.Status = "NXDOMAIN"
	case zone.NoData, zone.Interior:
		e.Status = "NODATA"
	default:
		e.Status = "not answered"
	}
	for _, rr := range result.Answer {
		e.Records = append(e.Records, strings.Join(strings.Fields(rr.String())[3:], " "))
	}
	if e.qtype != dns.TypePTR {
		slices.Sort(e.Records)
	}
}

func (e *explainer) explainName() {
	svc := e.service(e.Parts.Key())
	set := e.statefulSet(svc)
	if set != nil {
		e.link("StatefulSet", set.Spec.ServiceName == e.Parts.Service && e.ordinalExists(set), "%s/%s: %s, serviceName %q",
			set.Namespace, set.Name, text.Count(replicas(set), "replica"), set.Spec.ServiceName)
	}
	if svc == nil {
		e.link("Service", false, "%s does not exist", e.Parts.Key())
		e.missingService(set)
		return
	}
	e.describe(svc)
	e.checkFields(svc)
	if set != nil && (e.Parts.Host != "" || set.Spec.ServiceName == svc.Name) {
		e.checkGoverningService(set)
	}
	if e.Config.Isolate && isHeadless(svc) {
		plain, _ := trim.Service(svc)
		policy, _ := e.Config.Policy.With(plain.Annotations)
		e.add("isolated", svc, "", "only pods of these namespaces are answered: %s", strings.Join(slices.Concat([]string{svc.Namespace}, e.Config.Trusted, policy.VisibleTo), ", ")).
			fix("to add one, annotate the Service %svisible-to", cluster.AnnotationPrefix).noteIf(true)
	}
	if e.Resolves {
		return
	}

	e.checkFilters(svc, e.index)
	if svc.Spec.Type == corev1.ServiceTypeExternalName {
		problem := "which has no names below it"
		if e.Status == "NODATA" {
			problem = "and its target has no " + e.Type + " record"
		}
		e.add("alias", svc, "", "the Service is an alias, %s", problem).fix("go on with: explain %s", svc.Spec.ExternalName)
		return
	}
	e.checkEndpoints(svc)
	suspects := e.Slices // a hand-made one may lack its label
	if len(svc.Spec.Selector) > 0 {
		suspects = e.slicesOf(svc)
	}
	for _, slice := range suspects {
		e.checkSlice(slice)
	}
	switch {
	case e.Parts.Invalid:
		e.add("shape", nil, "", "the name has too many labels").fix("put only HOST, or _PORT._PROTO, before the Service")
	case e.Parts.Host != "" && e.Status == "NXDOMAIN":
		e.missingHost(svc, set)
	case e.Parts.Port != "" || e.qtype == dns.TypeSRV:
		e.missingPort(svc)
	}
	if e.Status == "NODATA" && (e.qtype == dns.TypeA || e.qtype == dns.TypeAAAA) && !HasFault(e.list) {
		e.wrongFamily(svc)
	}
}

// statefulSet returns the one that the question is most likely about, or nil.
func (e *explainer) statefulSet(svc *corev1.Service) *appsv1.StatefulSet {
	prefix, _ := splitOrdinal(cmp.Or(e.Parts.Host, e.Parts.Service))
	for _, fits := range []func(*appsv1.StatefulSet) bool{
		func(s *appsv1.StatefulSet) bool { return s.Name == prefix },
		func(s *appsv1.StatefulSet) bool { return s.Spec.ServiceName == e.Parts.Service },
		func(s *appsv1.StatefulSet) bool {
			return svc != nil && selects(svc, s.Namespace, s.Spec.Template.Labels)
		},
	} {
		if at := slices.IndexFunc(e.StatefulSets, fits); at >= 0 {
			return e.StatefulSets[at]
		}
	}
	return nil
}

// describe adds the links for a Service's pods, itself and its slices.
func (e *explainer) describe(svc *corev1.Service) {
	if pods := e.podsOf(svc); len(svc.Spec.Selector) > 0 {
		ready := len(where(pods, isReady))
		e.link("Pods", ready > 0 || (len(pods) > 0 && e.Resolves), "%d selected, %d Ready", len(pods), ready)
	}
	plain, _ := trim.Service(svc)
	exposed := e.index.Exposes(svc.Namespace) && e.selected(svc)
	switch {
	case plain.ExternalName != "":
		e.link("Service", exposed, "%s: an alias for %s", plain.Key, plain.ExternalName)
		return
	case plain.Headless:
		e.link("Service", exposed, "%s: headless", plain.Key)
	default:
		e.link("Service", exposed, "%s: not headless; its name gives the virtual address %s", plain.Key, svc.Spec.ClusterIP)
	}
	own, total, ready := trimAll(e.slicesOf(svc), trim.Slice), 0, 0
	for _, slice := range own {
		total += len(slice.Endpoints)
		ready += len(where(slice.Endpoints, func(ep cluster.Endpoint) bool { return ep.Ready }))
	}
	e.link("Slices", ready > 0 || e.Resolves, "%s: %s, %d ready", text.Count(len(own), "slice"), text.Count(total, "endpoint"), ready)
}

func (e *explainer) explainAddress() {
	for _, pod := range e.Pods {
		if plain, _ := trim.Pod(pod); slices.Contains(plain.Addrs, e.Addr) {
			e.link("Pod", isReady(pod) || e.Resolves, "%s, Ready: %t", plain.Key, isReady(pod))
			if !e.Resolves && !slices.ContainsFunc(e.Services, func(svc *corev1.Service) bool { return selectsPod(svc, pod) }) {
				e.unselected(pod)
			}
		}
	}
	for _, slice := range e.Slices {
		plain, _ := trim.Slice(slice)
		for _, ep := range plain.At(e.Addr) {
			svc := e.service(plain.ServiceKey())
			e.link("Slice", ep.Ready && svc != nil, "%s of Service %q, ready: %t", plain.Key, plain.Service, ep.Ready)
			if e.Resolves {
				continue
			}
			if e.checkSlice(slice); svc != nil {
				if e.checkFilters(svc, e.index); !ep.Ready {
					e.notReady(svc, cmp.Or(ep.Pod, ep.Addr.String()))
				}
			}
		}
	}
	if !e.Resolves && len(e.Chain) == 0 {
		e.add("unknown-address", nil, "", "no pod, Service or endpoint has %s", e.Addr).fix("only cluster addresses and the endpoints of Services have PTR records")
	}
}

func (e *explainer) unselected(pod *corev1.Pod) {
	for _, svc := range e.servicesIn(pod.Namespace) {
		if slips := slipsBetween(svc.Spec.Selector, pod.Labels); slips != nil {
			e.add("selector", svc, "", "no Service selects pod %s; this one comes close", pod.Name).fix("in the selector, %s", strings.Join(slips, " and "))
			return
		}
	}
	e.add("selector", pod, "", "no Service selects the pod, so its address has no name").fix("add a headless Service that selects it")
}

package diagnose

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/source/trim"
	"github.com/headless-dns/headless/internal/text"
	"github.com/headless-dns/headless/internal/zone"
)

// under returns the asked name with another Service in it.
func (e *explainer) under(namespace, service string) string {
	front := strings.TrimSuffix(e.Question.Name, zone.ServiceName(e.Parts.Key(), e.zone))
	return front + zone.ServiceName(cluster.Key{Namespace: namespace, Name: service}, e.zone)
}

func (e *explainer) hostName(host string) string {
	return host + "." + zone.ServiceName(e.Parts.Key(), e.zone)
}

func (e *explainer) missingService(set *appsv1.StatefulSet) {
	namespace, name := e.Parts.Namespace, e.Parts.Service
	elsewhere := where(e.Services, func(svc *corev1.Service) bool { return svc.Name == name })
	similar := nearest(name, names(e.servicesIn(namespace)))
	switch pod := e.pod(namespace, name); {
	case pod != nil && pod.Spec.Subdomain != "":
		e.add("bare-pod-name", pod, "", "%s is a pod; its name in DNS is under its Service", name).
			fix("ask for %s.%s", cmp.Or(pod.Spec.Hostname, name), zone.ServiceName(cluster.Key{Namespace: namespace, Name: pod.Spec.Subdomain}, e.zone))
	case set != nil && set.Spec.ServiceName == name:
		e.checkGoverningService(set)
	case set != nil && e.Parts.Host != "" && set.Spec.ServiceName != "":
		e.add("no-service", nil, "", "there is no Service %q; the pods of StatefulSet %s are named under %q", name, set.Name, set.Spec.ServiceName).
			fix("ask for %s", e.under(namespace, set.Spec.ServiceName))
		e.checkGoverningService(set)
	case len(elsewhere) > 0:
		meant := elsewhere[0].Namespace
		for _, svc := range elsewhere {
			if distance(svc.Namespace, namespace) < distance(meant, namespace) {
				meant = svc.Namespace
			}
		}
		e.add("wrong-namespace", nil, "", "Service %s is not in namespace %s, but in %s", name, namespace, meant).fix("ask for %s", e.under(meant, name))
	case similar != "":
		e.add("no-service", nil, "", "there is no Service %q, but there is %q", name, similar).fix("ask for %s", e.under(namespace, similar))
	case e.LacksNamespace(namespace):
		e.add("wrong-namespace", nil, "", "there is no namespace %q", namespace).
			fix("ask for %s", e.under(cmp.Or(nearest(namespace, names(e.Namespaces)), "NAMESPACE"), name))
	default:
		e.add("no-service", nil, "", "there is no Service %q in namespace %s", name, namespace).fix("create it, with clusterIP: None")
	}
}

func (e *explainer) missingHost(svc *corev1.Service, set *appsv1.StatefulSet) {
	host := e.Parts.Host
	if prefix, _ := splitOrdinal(host); set != nil && set.Name == prefix {
		first, _ := ordinals(set)
		switch {
		case !e.ordinalExists(set):
			e.add("ordinal", set, "", "%s is not among the StatefulSet's pods: it has %s, numbered from %d", host, text.Count(replicas(set), "replica"), first).
				fix("ask for one of those, or scale it up")
			return
		case set.Spec.ServiceName != svc.Name && !HasFault(e.list):
			e.add("service-name", set, "", "its pods are named under serviceName %q; under any other Service they have only dashed addresses", set.Spec.ServiceName).
				fix("ask for %s", e.under(set.Namespace, set.Spec.ServiceName))
			return
		case e.pod(svc.Namespace, host) == nil:
			e.add("no-pods", set, "", "pod %s has not been created", host).
				fix("with podManagementPolicy OrderedReady it waits for the pods before it to be Ready; Parallel does not")
			return
		}
	}

	var known []string
	for _, slice := range trimAll(e.slicesOf(svc), trim.Slice) {
		for i := range slice.Endpoints {
			ep := &slice.Endpoints[i]
			known = append(known, zone.HostLabel(ep, e.Config.PodNames))
			if !ep.Ready && (known[len(known)-1] == host || zone.Dashed(ep.Addr) == host) {
				e.notReady(svc, cmp.Or(ep.Pod, host))
				return
			}
		}
	}
	if pod := e.pod(svc.Namespace, host); pod != nil {
		e.namelessPod(svc, pod)
	} else if similar := nearest(host, known); similar != "" {
		e.add("no-host", svc, "", "no endpoint is named %q, but one is %q", host, similar).fix("ask for %s", e.hostName(similar))
	} else if len(known) > 0 {
		e.add("no-host", svc, "", "no endpoint is named %q", host).fix("ask for one of: %s", some(known))
	}
}

func (e *explainer) notReady(svc *corev1.Service, who string) {
	if !slices.ContainsFunc(e.list, func(f Finding) bool { return f.Code == "none-ready" }) {
		e.add("not-ready", svc, "", "%s is not ready", who).
			fix("make it ready; or, to name pods before they are, annotate the Service %sunready-pod-names: \"true\"", cluster.AnnotationPrefix)
	}
}

// namelessPod says why a pod that exists has no name under svc.
func (e *explainer) namelessPod(svc *corev1.Service, pod *corev1.Pod) {
	plain, _ := trim.Pod(pod)
	switch {
	case HasFault(e.list) && pod.Spec.Hostname != "":
	case !selectsPod(svc, pod):
		e.add("selector", svc, "", "the Service does not select pod %s", pod.Name).fix("make the selector and the pod's labels match")
	case len(plain.Addrs) == 0:
		e.add("no-address", pod, "", "the pod has no address (phase %s)", pod.Status.Phase).fix("see why with kubectl describe pod %s", pod.Name)
	case pod.Spec.Hostname == "":
		owner := "has no hostname"
		if controller := metav1.GetControllerOf(pod); controller != nil {
			owner = "belongs to a " + strings.Replace(controller.Kind, "ReplicaSet", "Deployment", 1) + ", so it has no hostname"
		}
		e.add("no-hostname", pod, "", "the pod %s", owner).
			fix("ask for %s; or use a StatefulSet, or endpoint_pod_names in the Corefile", e.hostName(zone.Dashed(plain.Addrs[0])))
	case pod.Spec.Subdomain != svc.Name:
		e.add("service-name", pod, "", "the pod's subdomain is %q, not %q", pod.Spec.Subdomain, svc.Name).
			fix("set subdomain (a StatefulSet's serviceName) to %s, and recreate the pod", svc.Name)
	case pod.Spec.Hostname != pod.Name:
		e.add("no-host", pod, "", "the pod's hostname is %q", pod.Spec.Hostname).fix("ask for %s", e.hostName(pod.Spec.Hostname))
	}
}

func (e *explainer) missingPort(svc *corev1.Service) {
	asked := e.Parts.Port
	var named []string
	for _, port := range svc.Spec.Ports {
		if port.Name != "" {
			named = append(named, port.Name)
		}
	}
	similar := nearest(asked, named)
	for _, port := range svc.Spec.Ports {
		theirs, found := e.containerPort(svc, port)
		right := e.hostName(srvLabels(port))
		switch {
		case asked == "" || (port.Name == asked && right == e.Question.Name):
			e.checkTargetPort(svc, port, "")
			continue
		case port.Name == asked:
			e.add("protocol", svc, "", "port %s is %s, not %s", asked, port.Protocol, strings.ToUpper(e.Parts.Protocol)).fix("ask for %s", right)
		case slices.Contains(named, asked):
			continue
		case port.Name == "":
			e.add("unnamed-port", svc, "", "the Service's port %d has no name", port.Port).
				fix("set name: %s on it, or ask for SRV at %s", asked, zone.ServiceName(e.Parts.Key(), e.zone))
		case found && theirs.Name == asked:
			e.add("port-name", svc, "", "%q is the container's name for the port; SRV names use the Service's, %q", asked, port.Name).fix("ask for %s", right)
		case port.Name == similar:
			e.add("port-name", svc, "", "no port is named %q, but one is %q", asked, port.Name).fix("ask for %s", right)
		default:
			continue
		}
		return
	}
	switch {
	case len(svc.Spec.Ports) == 0:
		e.add("no-ports", svc, "", "the Service has no ports, so it has no SRV records").fix("add a named port to it")
	case asked != "" && !slices.Contains(named, asked):
		e.add("port-name", svc, "", "no port is named %q", asked).fix("use one of: %s", some(named))
	}
}

func (e *explainer) wrongFamily(svc *corev1.Service) {
	missing, other := "IPv6", "A"
	if e.qtype == dns.TypeA {
		missing, other = "IPv4", "AAAA"
	}
	e.add("family", svc, "", "the name has no %s address", missing).
		fix("ask for %s; or, in a dual-stack cluster, set ipFamilyPolicy: PreferDualStack", other)
}

// splitOrdinal takes "web-2" apart. A label without an ordinal gives an empty prefix.
func splitOrdinal(host string) (prefix string, ordinal int) {
	at := strings.LastIndexByte(host, '-')
	ordinal, err := strconv.Atoi(host[at+1:])
	if at < 0 || err != nil {
		return "", 0
	}
	return host[:at], ordinal
}

func replicas(set *appsv1.StatefulSet) int {
	if set.Spec.Replicas == nil {
		return 1
	}
	return int(*set.Spec.Replicas)
}

func ordinals(set *appsv1.StatefulSet) (first, end int) {
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	return first, first + replicas(set)
}

// ordinalExists is false if the question names a pod of set that it does not have.
func (e *explainer) ordinalExists(set *appsv1.StatefulSet) bool {
	prefix, ordinal := splitOrdinal(e.Parts.Host)
	first, end := ordinals(set)
	return prefix != set.Name || (ordinal >= first && ordinal < end)
}

package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/source/trim"
	"github.com/headless-dns/headless/internal/text"
	"github.com/headless-dns/headless/internal/zone"
)

// Check returns the faults in a namespace, or in all of w if that is empty.
func (w *World) Check(namespace string) []Finding {
	f := findings{World: w, list: []Finding{}}
	within := func(obj metav1.Object) bool { return namespace == "" || obj.GetNamespace() == namespace }
	index := w.index()
	for _, set := range w.StatefulSets {
		if within(set) {
			f.checkGoverningService(set)
		}
	}
	for _, svc := range w.Services {
		if !within(svc) {
			continue
		}
		f.checkFields(svc)
		if isHeadless(svc) {
			f.checkFilters(svc, index)
			f.checkEndpoints(svc)
			f.checkPorts(svc)
			f.notePodNames(svc)
		}
	}
	for _, slice := range w.Slices {
		if within(slice) {
			f.checkSlice(slice)
		}
	}
	return f.list
}

// checkGoverningService checks the Service that gives a StatefulSet's pods their names.
func (f *findings) checkGoverningService(set *appsv1.StatefulSet) {
	const field = "spec.serviceName"
	const recreate = "(the field is immutable: delete the StatefulSet with --cascade=orphan, apply it, then restart its pods)"
	services := f.servicesIn(set.Namespace)
	picks := func(svc *corev1.Service) bool { return selects(svc, set.Namespace, set.Spec.Template.Labels) }
	fitting := where(services, func(svc *corev1.Service) bool { return isHeadless(svc) && picks(svc) })
	named := f.service(cluster.Key{Namespace: set.Namespace, Name: set.Spec.ServiceName})

	meant := nearest(set.Spec.ServiceName, names(services))
	if len(fitting) > 0 {
		meant = fitting[0].Name
	}
	fix := "create a headless Service (clusterIP: None) that selects the pods, with the name in serviceName"
	if meant != "" {
		fix = "set serviceName: " + meant + " " + recreate
	}
	switch {
	case set.Spec.ServiceName == "":
		f.add("service-name", set, field, "serviceName is not set, so the pods have no names").fix("%s", fix)
	case named == nil:
		f.add("service-name", set, field, "serviceName is %q, and there is no such Service", set.Spec.ServiceName).
			fix("%s", fix).noteIf(f.static() && len(services) == 0)
	case len(fitting) > 0 && !slices.Contains(fitting, named):
		f.add("service-name", set, field, "serviceName is %q, but the headless Service that selects the pods is %q", named.Name, meant).fix("%s", fix)
	case !isHeadless(named):
		f.notHeadless(named)
	case !picks(named) && len(f.templatesOf(named)) > 0: // else its selector is reported
		f.add("service-name", set, field, "serviceName is %q, which selects other pods", named.Name).
			fix("give the StatefulSet a headless Service of its own %s", recreate)
	}
}

func (f *findings) notHeadless(svc *corev1.Service) {
	f.add("not-headless", svc, "spec.clusterIP", "the Service is not headless, so its name does not list the pods").
		fix("set clusterIP: None (the field is immutable: delete the Service and apply it again)")
}

// checkFields reports what the server would ignore.
func (f *findings) checkFields(svc *corev1.Service) {
	plain, problems := trim.Service(svc)
	f.addProblems(svc, problems)
	_, bad := f.Config.Policy.With(plain.Annotations)
	for _, err := range bad {
		f.add("annotation", svc, "metadata.annotations", "%v", err).fix("correct it; until then it is ignored")
	}
	for _, name := range slices.Sorted(maps.Keys(svc.Annotations)) {
		head := name[:min(len(name), len(cluster.AnnotationPrefix))]
		if head != cluster.AnnotationPrefix && distance(strings.ToLower(head), cluster.AnnotationPrefix) <= 2 {
			f.add("annotation", svc, "metadata.annotations", "annotation %s is not read", name).fix("start its name with %s", cluster.AnnotationPrefix)
		}
	}
}

func (f *findings) addProblems(obj metav1.Object, problems []trim.Problem) {
	for _, p := range problems {
		f.add("bad-value", obj, p.Field, "%v", p).fix("correct or remove the value")
	}
	for _, field := range f.written[obj].Unknown {
		f.add("unknown-field", obj, field, "%s is not a field", field).fix("check its spelling, letter case and indentation")
	}
}

func (f *findings) checkFilters(svc *corev1.Service, index *zone.Index) {
	// Manifests seldom have the Namespace whose labels decide.
	unknowable := f.static() && f.Config.NamespaceLabels != nil && !slices.Contains(names(f.Namespaces), svc.Namespace)
	switch {
	case !index.Exposes(svc.Namespace) && !unknowable:
		f.add("filtered", svc, "metadata.namespace", "the server's namespaces or namespace_labels option leaves out namespace %s", svc.Namespace).
			fix("add the namespace to that option in the Corefile, or label it to match")
	case !f.selected(svc):
		f.add("filtered", svc, "metadata.labels", "the server publishes only objects that match labels %s", f.Config.Labels).fix("label the Service to match")
	case f.Config.NoEndpoints && isHeadless(svc):
		f.add("filtered", svc, "", "the server has noendpoints, so headless Services have no records").fix("remove noendpoints from the Corefile")
	}
}

// checkEndpoints finds why a Service would have no ready endpoint.
func (f *findings) checkEndpoints(svc *corev1.Service) {
	pods, templates := f.podsOf(svc), f.templatesOf(svc)
	switch {
	case len(svc.Spec.Selector) == 0:
		mirrored := slices.ContainsFunc(f.Endpoints, func(e *corev1.Endpoints) bool { return e.Namespace == svc.Namespace && e.Name == svc.Name })
		if len(f.slicesOf(svc)) == 0 && !mirrored {
			f.add("no-slice", svc, "spec", "the Service has no selector, and no EndpointSlice is labelled for it").
				fix("add a selector, or a slice with the label %s: %s", discoveryv1.LabelServiceName, svc.Name).noteIf(f.static() && len(f.templates) == 0)
		}
	case f.static() && len(f.templates) == 0: // the workloads are in other files
	case len(templates) == 0:
		f.selectorMisses(svc)
	case f.static():
	case len(pods) == 0:
		f.add("no-pods", svc, "", "%s has no pods", templates[0].owner).fix("scale it up, or see its events for why it makes none")
	case !slices.ContainsFunc(pods, isReady) && !svc.Spec.PublishNotReadyAddresses:
		f.add("none-ready", svc, "", "%s, none Ready: %s", text.Count(len(pods), "pod"), some(names(pods))).
			fix("see why with kubectl describe pod %s; if they need each other's names to get ready, annotate the Service %sunready-pod-names: \"true\"", pods[0].Name, cluster.AnnotationPrefix)
	}
}

func (f *findings) selectorMisses(svc *corev1.Service) {
	const field = "spec.selector"
	selector := labels.Set(svc.Spec.Selector)
	var best podSpec
	var bestSlips []string
	for _, t := range f.templates {
		if t.namespace != svc.Namespace {
			if selector.AsSelectorPreValidated().Matches(t.labels) {
				f.add("wrong-namespace", svc, "metadata.namespace", "the selector %s matches no pod here, but matches %s in namespace %s", selector, t.owner, t.namespace).
					fix("put the Service in the pods' namespace")
				return
			}
			continue
		}
		if slips := slipsBetween(selector, t.labels); slips != nil && (bestSlips == nil || len(slips) < len(bestSlips)) {
			best, bestSlips = t, slips
		}
	}
	if bestSlips == nil {
		f.add("selector", svc, field, "the selector %s matches no pod", selector).
			fix("make it match the labels of the pod template, not those of the workload")
		return
	}
	f.add("selector", svc, field, "the selector %s matches no pod; %s comes close", selector, best.owner).fix("in the selector, %s", strings.Join(bestSlips, " and "))
}

// slipsBetween returns the edits that make selector match set, or nil if it is no near miss.
func slipsBetween(selector, set labels.Set) (slips []string) {
	strangers := 0
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		value := selector[key]
		theirs := key
		if !set.Has(key) {
			theirs = nearest(key, slices.Collect(maps.Keys(set)))
		}
		switch {
		case set.Has(key) && set[key] == value:
			continue
		case theirs == "":
			strangers++
			slips = append(slips, fmt.Sprintf("remove %s: %s", key, value))
			continue
		case set[theirs] != value && nearest(value, []string{set[theirs]}) == "":
			strangers++
		}
		slips = append(slips, fmt.Sprintf("change %s: %s to %s: %s", key, value, theirs, set[theirs]))
	}
	if strangers > 1 || strangers == len(selector) {
		return nil
	}
	return slips
}

// containerPort returns the port of the Service's pods that a Service port leads to.
func (f *findings) containerPort(svc *corev1.Service, port corev1.ServicePort) (corev1.ContainerPort, bool) {
	for _, t := range f.templatesOf(svc) {
		for _, container := range slices.Concat(t.spec.Containers, t.spec.InitContainers) {
			for _, p := range container.Ports {
				byName := port.TargetPort.StrVal
				if (byName != "" && p.Name == byName) || (byName == "" && p.ContainerPort == cmp.Or(port.TargetPort.IntVal, port.Port)) {
					return p, true
				}
			}
		}
	}
	return corev1.ContainerPort{}, false
}

func (f *findings) checkPorts(svc *corev1.Service) {
	for i, port := range svc.Spec.Ports {
		field := fmt.Sprintf("spec.ports[%d]", i)
		theirs, found := f.containerPort(svc, port)
		switch {
		case !f.checkTargetPort(svc, port, field):
		case port.Name == "":
			f.add("unnamed-port", svc, field, "port %d has no name, so it has no _PORT._PROTO SRV name", port.Port).
				fix("give it a name, or ask for SRV at the Service's own name").noteIf(true)
		case found && theirs.Name != "" && theirs.Name != port.Name:
			f.add("port-name", svc, field, "the container calls this port %q, but SRV names use the Service's name for it, %q", theirs.Name, port.Name).
				fix("ask for %s, or rename one of them", srvLabels(port)).noteIf(true)
		}
	}
}

// checkTargetPort returns false if the port's target is a name that no pod has.
func (f *findings) checkTargetPort(svc *corev1.Service, port corev1.ServicePort, field string) bool {
	if _, found := f.containerPort(svc, port); found || port.TargetPort.StrVal == "" || len(f.templatesOf(svc)) == 0 {
		return true
	}
	f.add("target-port", svc, field, "no container has a port named %q, so that port has no SRV record", port.TargetPort.StrVal).
		fix("set targetPort to a container port's name or number")
	return false
}

func srvLabels(port corev1.ServicePort) string {
	return "_" + port.Name + "._" + strings.ToLower(string(cmp.Or(port.Protocol, corev1.ProtocolTCP)))
}

func (f *findings) notePodNames(svc *corev1.Service) {
	nameless := where(f.templatesOf(svc), func(t podSpec) bool { return !t.named })
	if len(nameless) > 0 && !f.Config.PodNames {
		f.add("no-hostname", svc, "spec.selector", "%s gets no hostname, so only dashed addresses name its endpoints", nameless[0].owner).
			fix("if clients need stable names, use a StatefulSet").noteIf(true)
	}
}

func (f *findings) checkSlice(slice *discoveryv1.EndpointSlice) {
	const field = "metadata.labels"
	_, problems := trim.Slice(slice)
	f.addProblems(slice, problems)
	services := names(f.servicesIn(slice.Namespace))
	switch label := slice.Labels[discoveryv1.LabelServiceName]; {
	case label == "" && slice.Labels["multicluster.kubernetes.io/service-name"] != "":
	case label == "":
		meant := cmp.Or(nearest(slice.Name, services), "SERVICE")
		if slices.Contains(services, slice.Name) {
			meant = slice.Name
		}
		f.add("slice-label", slice, field, "the slice lacks the label %s, so no Service has it", discoveryv1.LabelServiceName).
			fix("add the label %s: %s", discoveryv1.LabelServiceName, meant)
	case !slices.Contains(services, label):
		meant := nearest(label, services)
		f.add("slice-label", slice, field, "the slice is labelled for Service %q, which does not exist", label).
			fix("set %s: %s", discoveryv1.LabelServiceName, cmp.Or(meant, "SERVICE")).noteIf(meant == "")
	case !f.selected(slice):
		f.add("filtered", slice, field, "the server publishes only objects that match labels %s", f.Config.Labels).fix("label the slice to match")
	}
}

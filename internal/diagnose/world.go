// Package diagnose finds why a name does not resolve, and the faults that would keep one from resolving.
// Whether it resolves is decided by the server's own code.
package diagnose

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/config"
	"github.com/headless-dns/headless/internal/source/manifest"
	"github.com/headless-dns/headless/internal/source/trim"
	"github.com/headless-dns/headless/internal/zone"
)

// World is a part of a cluster, or a set of manifests, and the server's settings.
type World struct {
	Config *config.Config

	Services     []*corev1.Service
	Slices       []*discoveryv1.EndpointSlice
	Endpoints    []*corev1.Endpoints
	Pods         []*corev1.Pod
	StatefulSets []*appsv1.StatefulSet
	Namespaces   []*corev1.Namespace

	templates []podSpec
	// forbidden is nil if all Services were listed. Else it has the outcome for each namespace that was tried.
	forbidden map[string]error
	// written has the place of each object that came from a manifest.
	written map[metav1.Object]manifest.Object
}

// podSpec is a pod, or a workload's template for its pods.
type podSpec struct {
	owner     string // "Pod web-0", "Deployment web"
	namespace string
	labels    labels.Set
	spec      *corev1.PodSpec
	named     bool // gets a hostname
}

// Add puts a Kubernetes object in w. Other kinds are passed over.
func (w *World) Add(obj metav1.Object) {
	switch obj := obj.(type) {
	case *corev1.Service:
		w.Services = append(w.Services, obj)
	case *discoveryv1.EndpointSlice:
		w.Slices = append(w.Slices, obj)
	case *corev1.Endpoints:
		w.Endpoints = append(w.Endpoints, obj)
	case *corev1.Namespace:
		w.Namespaces = append(w.Namespaces, obj)
	case *corev1.Pod:
		w.Pods = append(w.Pods, obj)
		w.templates = append(w.templates, podSpec{"Pod " + obj.Name, obj.Namespace, obj.Labels, &obj.Spec, obj.Spec.Hostname != ""})
	case *appsv1.StatefulSet:
		w.StatefulSets = append(w.StatefulSets, obj)
		w.addTemplate("StatefulSet", obj, &obj.Spec.Template)
	case *appsv1.Deployment:
		w.addTemplate("Deployment", obj, &obj.Spec.Template)
	case *appsv1.DaemonSet:
		w.addTemplate("DaemonSet", obj, &obj.Spec.Template)
	}
}

// addTemplate puts workloads ahead of pods, since a fix is made to the workload.
func (w *World) addTemplate(kind string, obj metav1.Object, t *corev1.PodTemplateSpec) {
	named := kind == "StatefulSet" || t.Spec.Hostname != ""
	w.templates = slices.Insert(w.templates, 0, podSpec{kind + " " + obj.GetName(), obj.GetNamespace(), t.Labels, &t.Spec, named})
}

// static reports whether w is manifests, which have no running pods and may be only part of a namespace.
func (w *World) static() bool { return w.written != nil }

func (w *World) service(key cluster.Key) *corev1.Service {
	for _, svc := range w.Services {
		if svc.Namespace == key.Namespace && svc.Name == key.Name {
			return svc
		}
	}
	return nil
}

func (w *World) pod(namespace, name string) *corev1.Pod {
	for _, pod := range w.Pods {
		if pod.Namespace == namespace && pod.Name == name {
			return pod
		}
	}
	return nil
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

func names[T metav1.Object](objs []T) []string {
	out := make([]string, len(objs))
	for i, obj := range objs {
		out[i] = obj.GetName()
	}
	return out
}

func (w *World) servicesIn(namespace string) []*corev1.Service {
	return where(w.Services, func(svc *corev1.Service) bool { return svc.Namespace == namespace })
}

func selects(svc *corev1.Service, namespace string, set labels.Set) bool {
	if len(svc.Spec.Selector) == 0 || svc.Namespace != namespace {
		return false
	}
	for key, value := range svc.Spec.Selector {
		// The StatefulSet controller adds these to each pod, so a template lacks them.
		perPod := key == appsv1.StatefulSetPodNameLabel || key == appsv1.PodIndexLabel
		if got, has := set[key]; (has && got != value) || (!has && !perPod) {
			return false
		}
	}
	return true
}

// selectsPod is stricter than selects: a pod has all its labels already.
func selectsPod(svc *corev1.Service, pod *corev1.Pod) bool {
	return selects(svc, pod.Namespace, pod.Labels) && labels.ValidatedSetSelector(svc.Spec.Selector).Matches(labels.Set(pod.Labels))
}

func (w *World) podsOf(svc *corev1.Service) []*corev1.Pod {
	return where(w.Pods, func(pod *corev1.Pod) bool { return selectsPod(svc, pod) })
}

func (w *World) templatesOf(svc *corev1.Service) []podSpec {
	return where(w.templates, func(t podSpec) bool { return selects(svc, t.namespace, t.labels) })
}

func (w *World) slicesOf(svc *corev1.Service) []*discoveryv1.EndpointSlice {
	return where(w.Slices, func(s *discoveryv1.EndpointSlice) bool {
		return s.Namespace == svc.Namespace && s.Labels[discoveryv1.LabelServiceName] == svc.Name
	})
}

func isHeadless(svc *corev1.Service) bool {
	plain, _ := trim.Service(svc)
	return plain.Headless
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (w *World) selected(obj metav1.Object) bool {
	return w.Config.Labels == nil || w.Config.Labels.Matches(labels.Set(obj.GetLabels()))
}

// index returns what a server with w's settings answers to a client that may see everything.
func (w *World) index() *zone.Index {
	objs := cluster.Objects{
		Services:   trimAll(where(w.Services, func(s *corev1.Service) bool { return w.selected(s) }), trim.Service),
		Slices:     trimAll(where(w.Slices, func(s *discoveryv1.EndpointSlice) bool { return w.selected(s) }), trim.Slice),
		Namespaces: trimAll(w.Namespaces, trim.Namespace),
		Pods:       trimAll(w.Pods, trim.Pod),
	}
	store := cluster.NewStore()
	store.Load(objs)
	opts := w.Config.Options
	opts.Isolate, opts.Shared = false, nil
	return zone.New(store, opts, silent{})
}

func trimAll[P metav1.Object, T cluster.Object[T]](objs []P, convert func(P) (T, []trim.Problem)) []T {
	out := make([]T, len(objs))
	for i, obj := range objs {
		out[i], _ = convert(obj) // the checks report the problems
	}
	return out
}

// silent is the Reporter of an index whose faults the checks find by themselves.
type silent struct{}

func (silent) BadAnnotation(cluster.Key, error) {}
func (silent) NameTooLong(cluster.Key, string)  {}
func (silent) Cut(string, uint16, int, int)     {}

// LacksNamespace reports whether the namespaces are known, and name is not among them.
func (w *World) LacksNamespace(name string) bool {
	return len(w.Namespaces) > 0 && !slices.Contains(names(w.Namespaces), name)
}

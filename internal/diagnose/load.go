package diagnose

import (
	"context"
	"io"

	"github.com/miekg/dns"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/headless-dns/headless/internal/source/manifest"
	"github.com/headless-dns/headless/internal/zone"
)

// LoadManifests adds the objects in files and folders; "-" is stdin. Those without a namespace get the given one.
func (w *World) LoadManifests(paths []string, stdin io.Reader, namespace string) error {
	reader := manifest.ServerKinds()
	reader[schema.GroupKind{Group: appsv1.GroupName, Kind: "StatefulSet"}] = func() metav1.Object { return &appsv1.StatefulSet{} }
	reader[schema.GroupKind{Group: appsv1.GroupName, Kind: "Deployment"}] = func() metav1.Object { return &appsv1.Deployment{} }
	reader[schema.GroupKind{Group: appsv1.GroupName, Kind: "DaemonSet"}] = func() metav1.Object { return &appsv1.DaemonSet{} }
	w.written = map[metav1.Object]manifest.Object{}
	add := func(objs []manifest.Object, err error) error {
		for _, obj := range objs {
			if obj.Value.GetNamespace() == "" {
				obj.Value.SetNamespace(namespace)
			}
			w.written[obj.Value] = obj
			w.Add(obj.Value)
		}
		return err
	}

	onDisk := where(paths, func(path string) bool { return path != "-" })
	if len(onDisk) < len(paths) {
		if err := add(reader.Decode("stdin", stdin)); err != nil {
			return err
		}
	}
	files, err := manifest.List(onDisk)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := add(reader.Read(file)); err != nil {
			return err
		}
	}
	return nil
}

// Empty reports whether manifests had no object that DNS depends on.
func (w *World) Empty() bool { return w.static() && len(w.written) == 0 }

// Loader fills a World from a cluster. It needs to list only in the namespaces that are asked about.
type Loader struct {
	*World
	Client kubernetes.Interface
}

func (l Loader) add(list runtime.Object, err error) error {
	if err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		obj, err := meta.Accessor(item)
		if err == nil {
			l.Add(obj)
		}
		return err
	})
}

// Services loads the namespaces and all Services, which help to spot a wrong namespace.
// Without leave to, it loads the Services of the given namespaces.
func (l Loader) Services(ctx context.Context, namespaces ...string) error {
	core, all := l.Client.CoreV1(), metav1.ListOptions{}
	if err := l.add(core.Namespaces().List(ctx, all)); err != nil && (!apierrors.IsForbidden(err) || l.Config.NamespaceLabels != nil) {
		return err
	}
	if err := l.add(core.Services(metav1.NamespaceAll).List(ctx, all)); !apierrors.IsForbidden(err) {
		return err
	}
	l.forbidden = map[string]error{}
	for _, namespace := range namespaces {
		err := l.add(core.Services(namespace).List(ctx, all))
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		l.forbidden[namespace] = err
	}
	return nil
}

// Workloads loads the slices, pods and StatefulSets of a namespace, or of all if it is empty.
func (l Loader) Workloads(ctx context.Context, namespace string) error {
	all := metav1.ListOptions{}
	if err := l.forbidden[namespace]; err != nil {
		return err
	}
	if err := l.add(l.Client.DiscoveryV1().EndpointSlices(namespace).List(ctx, all)); err != nil {
		return err
	}
	if err := l.add(l.Client.CoreV1().Pods(namespace).List(ctx, all)); err != nil {
		return err
	}
	return l.add(l.Client.AppsV1().StatefulSets(namespace).List(ctx, all))
}

// Targets loads the Services and slices of the other namespaces that q leads to by way of ExternalNames.
func (l Loader) Targets(ctx context.Context, q Question) error {
	loaded, all := map[string]bool{q.Parts.Namespace: true, "": true}, metav1.ListOptions{}
	for range zone.MaxAliases {
		svc := l.service(q.Parts.Key())
		if svc == nil || svc.Spec.ExternalName == "" {
			break
		}
		q = l.question(dns.CanonicalName(svc.Spec.ExternalName))
		namespace := q.Parts.Namespace
		if loaded[namespace] {
			continue
		}
		loaded[namespace] = true
		if l.forbidden != nil && len(l.servicesIn(namespace)) == 0 {
			if err := l.add(l.Client.CoreV1().Services(namespace).List(ctx, all)); err != nil {
				return err
			}
		}
		if err := l.add(l.Client.DiscoveryV1().EndpointSlices(namespace).List(ctx, all)); err != nil {
			return err
		}
	}
	return nil
}

// Address loads what may have an address: every slice and the pods with it, or else the given namespace.
func (l Loader) Address(ctx context.Context, addr, namespace string) (everywhere bool, err error) {
	if l.forbidden != nil {
		return false, l.Workloads(ctx, namespace)
	}
	slices, err := l.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	var pods runtime.Object
	if err == nil {
		pods, err = l.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "status.podIP=" + addr})
	}
	if apierrors.IsForbidden(err) {
		return false, l.Workloads(ctx, namespace)
	}
	if err = l.add(pods, err); err != nil {
		return true, err
	}
	return true, l.add(slices, nil)
}

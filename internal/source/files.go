package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/source/manifest"
	"github.com/headless-dns/headless/internal/source/trim"
	"github.com/headless-dns/headless/internal/text"
)

// pollEvery is how often manifests are looked at. Polling sees what file events miss:
// a swapped link above the file, a folder that is replaced, a network mount.
const pollEvery = 200 * time.Millisecond

// fileFeed follows manifests. A broken file keeps its last good objects, and holds up no other file.
type fileFeed struct {
	paths  []string
	labels labels.Selector
	store  *cluster.Store
	cancel context.CancelFunc

	loaded []manifest.File
	files  map[string]*parsedFile

	mu    sync.Mutex
	fault error
}

type parsedFile struct {
	version manifest.File
	fault   error
	objects cluster.Objects
}

func startFiles(spec *Spec, store *cluster.Store) (*fileFeed, error) {
	f := &fileFeed{paths: spec.Manifests, labels: spec.Labels, store: store}
	listed, err := manifest.List(f.paths)
	if err == nil {
		err = f.load(listed)
	}
	if err != nil {
		return nil, fmt.Errorf("manifests: %w", err)
	}
	if len(listed) == 0 {
		log.Warningf("manifests: no .yaml, .yml or .json file in %q yet", f.paths)
	}
	var ctx context.Context
	ctx, f.cancel = context.WithCancel(context.Background())
	go f.poll(ctx, listed)
	return f, nil
}

func (f *fileFeed) poll(ctx context.Context, previous []manifest.File) {
	var loadFault error
	for sleep(ctx, pollEvery) {
		listed, err := manifest.List(f.paths)
		// A change must hold for two looks: a file that is being saved may be empty, which is valid.
		settled := slices.EqualFunc(listed, previous, manifest.File.Same)
		if err == nil && settled && !slices.EqualFunc(listed, f.loaded, manifest.File.Same) {
			loadFault = f.load(listed)
		}
		previous = listed
		f.mu.Lock()
		f.fault = errors.Join(err, loadFault)
		f.mu.Unlock()
	}
}

// load reads the files that changed and publishes all objects. It returns the first file's fault.
func (f *fileFeed) load(listed []manifest.File) (fault error) {
	files := make(map[string]*parsedFile, len(listed))
	var all cluster.Objects
	for _, version := range listed {
		file := f.files[version.Path]
		if file == nil || !file.version.Same(version) {
			file = f.read(version, file)
		}
		files[version.Path] = file
		if fault == nil {
			fault = file.fault
		}
		all.Services = append(all.Services, file.objects.Services...)
		all.Slices = append(all.Slices, file.objects.Slices...)
		all.Namespaces = append(all.Namespaces, file.objects.Namespaces...)
		all.Pods = append(all.Pods, file.objects.Pods...)
	}
	f.loaded, f.files = listed, files

	all.Services, all.Slices = lastOfEach("Service", all.Services), lastOfEach("EndpointSlice", all.Slices)
	all.Namespaces, all.Pods = lastOfEach("Namespace", all.Namespaces), lastOfEach("Pod", all.Pods)
	all.Namespaces = append(all.Namespaces, impliedNamespaces(all)...)
	f.store.Load(all)
	return fault
}

func (f *fileFeed) read(version manifest.File, last *parsedFile) *parsedFile {
	file := &parsedFile{version: version}
	objects, err := manifest.ServerKinds().Read(version)
	if file.fault = err; err != nil && last != nil {
		file.objects = last.objects
	}
	for _, obj := range objects {
		problems := f.convert(obj.Value, &file.objects)
		for _, field := range obj.Unknown {
			problems = append(problems, trim.Problem{Field: field, Cause: "unknown field"})
		}
		for _, p := range problems {
			log.Warningf("%s: %s %s", obj.Place(p.Field), obj.Kind, text.Line(text.Clip(obj.Value.GetName(), 80)+": "+p.Error()))
		}
	}
	return file
}

func (f *fileFeed) convert(obj metav1.Object, into *cluster.Objects) []trim.Problem {
	if obj.GetNamespace() == "" {
		obj.SetNamespace(metav1.NamespaceDefault)
	}
	if !trim.IsLabel(obj.GetNamespace()) {
		return []trim.Problem{{Field: "metadata.namespace", Cause: "not a lower-case DNS label; the object is left out"}}
	}
	selected := f.labels == nil || f.labels.Matches(labels.Set(obj.GetLabels()))
	switch obj := obj.(type) {
	case *corev1.Namespace:
		return keep(&into.Namespaces, trim.Namespace, obj, true)
	case *corev1.Pod:
		return keep(&into.Pods, trim.Pod, obj, true)
	case *corev1.Service:
		if !trim.IsLabel(obj.Name) {
			return []trim.Problem{{Field: "metadata.name", Cause: "not a lower-case DNS label; the object is left out"}}
		}
		problems := keep(&into.Services, trim.Service, obj, selected)
		if obj.Spec.ClusterIP == "" && len(obj.Spec.ClusterIPs) == 0 && obj.Spec.Type != corev1.ServiceTypeExternalName {
			problems = append(problems, trim.Problem{Field: "spec.clusterIP", Cause: "not set, so the Service has no records; write None or an address"})
		}
		return problems
	case *discoveryv1.EndpointSlice:
		problems := keep(&into.Slices, trim.Slice, obj, selected)
		if obj.Labels[discoveryv1.LabelServiceName] == "" {
			problems = append(problems, trim.Problem{Field: "metadata.labels", Cause: "no " + discoveryv1.LabelServiceName + ", so no Service has this slice"})
		}
		return problems
	case *corev1.Endpoints:
		mirrors, problems := trim.Mirror(obj)
		if selected {
			into.Slices = append(into.Slices, mirrors...)
		}
		return problems
	}
	return nil
}

func keep[P metav1.Object, T cluster.Object[T]](into *[]T, convert func(P) (T, []trim.Problem), obj P, selected bool) []trim.Problem {
	plain, problems := convert(obj)
	if selected {
		*into = append(*into, plain)
	}
	return problems
}

// lastOfEach lets the last definition of an object win, as kubectl apply does.
func lastOfEach[T cluster.Object[T]](kind string, objs []T) []T {
	at := make(map[cluster.Key]int, len(objs))
	var unique []T
	for _, obj := range objs {
		i, seen := at[obj.ID()]
		if !seen {
			at[obj.ID()] = len(unique)
			unique = append(unique, obj)
		} else if !unique[i].Equal(obj) {
			log.Warningf("manifests: %s %s is defined twice; the later one is used", kind, text.Line(obj.ID().String()))
			unique[i] = obj
		}
	}
	return unique
}

// impliedNamespaces returns those that objects are in but that no manifest defines.
func impliedNamespaces(all cluster.Objects) []*cluster.Namespace {
	var implied []*cluster.Namespace
	known := map[string]bool{}
	imply := func(name string) {
		if !known[name] {
			known[name] = true
			ns, _ := trim.Namespace(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
			implied = append(implied, ns)
		}
	}
	for _, ns := range all.Namespaces {
		known[ns.Name] = true
	}
	imply(metav1.NamespaceDefault)
	for _, svc := range all.Services {
		imply(svc.Namespace)
	}
	for _, pod := range all.Pods {
		imply(pod.Namespace)
	}
	return implied
}

// follow has nothing to do: every kind is read with its file.
func (f *fileFeed) follow(cluster.Kind) {}

func (f *fileFeed) state() (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fault == nil, f.fault
}

func (f *fileFeed) stop() { f.cancel() }

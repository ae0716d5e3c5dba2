package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/headless-dns/headless/internal/lab"
)

// generatedAPI speaks the API server's list and watch protocol from generated objects. It serves sizes
// that a small machine cannot load into a real one, uses no CPU while idle, and sends an event at a known time.
type generatedAPI struct {
	t          lab.T
	kubeconfig string
	streams    bool

	mu        sync.Mutex
	version   int
	resources map[string]*resource
}

type resource struct {
	empty, list runtime.Object
	objects     []runtime.Object
	watchers    map[chan []byte]bool
}

var codec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

func newGeneratedAPI(t lab.T, streams bool, objs ...metav1.Object) *generatedAPI {
	a := &generatedAPI{t: t, streams: streams, version: 1, resources: map[string]*resource{
		"services":       {empty: &corev1.Service{}, list: &corev1.ServiceList{}},
		"endpointslices": {empty: &discoveryv1.EndpointSlice{}, list: &discoveryv1.EndpointSliceList{}},
		"namespaces":     {empty: &corev1.Namespace{}, list: &corev1.NamespaceList{}},
	}}
	for _, r := range a.resources {
		r.watchers = map[chan []byte]bool{}
	}
	a.add(objs...)
	server := httptest.NewUnstartedServer(a)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	a.kubeconfig = lab.Write(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: a, users: [{name: a, user: {token: a}}],
clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}], contexts: [{name: a, context: {cluster: a, user: a}}]}`, server.URL))
	return a
}

func (a *generatedAPI) resourceOf(obj metav1.Object) *resource {
	if _, ok := obj.(*corev1.Service); ok {
		return a.resources["services"]
	}
	return a.resources["endpointslices"]
}

// add puts objects and their namespaces in later lists, and tells no watcher.
func (a *generatedAPI) add(objs ...metav1.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	namespaces, known := a.resources["namespaces"], map[string]bool{}
	for _, ns := range namespaces.objects {
		known[ns.(*corev1.Namespace).Name] = true
	}
	for _, obj := range objs {
		obj.SetResourceVersion(strconv.Itoa(a.version))
		r := a.resourceOf(obj)
		r.objects = append(r.objects, obj.(runtime.Object))
		if name := obj.GetNamespace(); !known[name] {
			known[name] = true
			namespaces.objects = append(namespaces.objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}})
		}
	}
}

// modified tells the watchers of an object that was changed in place.
func (a *generatedAPI) modified(obj metav1.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.version++
	obj.SetResourceVersion(strconv.Itoa(a.version))
	event := a.frame(watch.Modified, obj.(runtime.Object))
	for watcher := range a.resourceOf(obj).watchers {
		watcher <- event
	}
}

// expire makes every watcher list again.
func (a *generatedAPI) expire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.resources {
		for watcher := range r.watchers {
			watcher <- a.frame(watch.Error, &apierrors.NewResourceExpired("too old").ErrStatus)
		}
	}
}

func (a *generatedAPI) encode(obj runtime.Object) []byte {
	if obj.GetObjectKind().GroupVersionKind().Empty() {
		kinds, _, err := scheme.Scheme.ObjectKinds(obj)
		lab.Must(a.t, err)
		obj.GetObjectKind().SetGroupVersionKind(kinds[0])
	}
	var out bytes.Buffer
	lab.Must(a.t, codec.Encode(obj, &out))
	return out.Bytes()
}

func (a *generatedAPI) frame(kind watch.EventType, obj runtime.Object) []byte {
	event, err := (&metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: a.encode(obj)}}).Marshal()
	lab.Must(a.t, err)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...)
}

func (a *generatedAPI) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r, query := a.resources[path.Base(req.URL.Path)], req.URL.Query()
	initial := query.Get("sendInitialEvents") == "true"
	switch {
	case r == nil:
		http.NotFound(w, req)
	case initial && !a.streams:
		http.Error(w, "lists are not streamed", http.StatusUnprocessableEntity)
	case query.Get("watch") == "true":
		a.watch(w, req, r, initial)
	default:
		a.mu.Lock()
		list := r.list.DeepCopyObject()
		lab.Must(a.t, meta.SetList(list, r.objects))
		list.(metav1.ListInterface).SetResourceVersion(strconv.Itoa(a.version))
		body := a.encode(list)
		a.mu.Unlock()
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		_, _ = w.Write(body) // a client that has gone needs nothing
	}
}

func (a *generatedAPI) watch(w http.ResponseWriter, req *http.Request, r *resource, initial bool) {
	events := make(chan []byte, 1<<14)
	var first bytes.Buffer
	a.mu.Lock()
	r.watchers[events] = true
	if initial {
		for _, obj := range r.objects {
			first.Write(a.frame(watch.Added, obj))
		}
		end := r.empty.DeepCopyObject()
		end.(metav1.Object).SetResourceVersion(strconv.Itoa(a.version))
		end.(metav1.Object).SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		first.Write(a.frame(watch.Bookmark, end))
	}
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(r.watchers, events)
	}()

	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	for data := first.Bytes(); ; {
		if _, err := w.Write(data); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case data = <-events:
		case <-req.Context().Done():
			return
		}
	}
}

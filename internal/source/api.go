package source

import (
	"context"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/source/trim"
)

// apiFeed runs one reflector for each kind that is needed.
type apiFeed struct {
	conn      *connection
	resources []resource

	mu      sync.Mutex
	running map[cluster.Kind]context.CancelFunc
}

// resource is a watched kind, without its type parameters.
type resource interface {
	kind() cluster.Kind
	// start runs until ctx ends. Once stop has returned, the Store is not written any more.
	start(ctx context.Context) (stop context.CancelFunc)
	forget()
	state() (live bool, cause error)
}

func startAPI(spec *Spec, store *cluster.Store) (*apiFeed, error) {
	config, err := spec.API.config()
	if err != nil {
		return nil, err
	}
	conn := &connection{api: spec.API, host: config.Host}
	if spec.API.MaxInflight > 0 {
		conn.inflight = make(chan struct{}, spec.API.MaxInflight)
	}
	// Unusable credentials are a fault in the configuration, not an outage.
	if _, err := conn.transport(); err != nil {
		return nil, err
	}
	core, err := restClient(config, conn, "/api", corev1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	discovery, err := restClient(config, conn, "/apis", discoveryv1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	const unfinished = "status.phase!=Succeeded,status.phase!=Failed"
	return &apiFeed{conn: conn, running: map[cluster.Kind]context.CancelFunc{}, resources: []resource{
		newWatcher(request{core, "services", spec.selector(), ""}, &store.Services, trim.Service),
		newWatcher(request{discovery, "endpointslices", spec.selector(), ""}, &store.Slices, trim.Slice),
		newWatcher(request{core, "namespaces", "", ""}, &store.Namespaces, trim.Namespace),
		newWatcher(request{core, "pods", "", unfinished}, &store.Pods, trim.Pod),
	}}, nil
}

func restClient(base *rest.Config, conn *connection, path string, version schema.GroupVersion) (*rest.RESTClient, error) {
	config := rest.CopyConfig(base)
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = path, &version, scheme.Codecs.WithoutConversion()
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	return rest.RESTClientForConfigAndClient(config, &http.Client{Transport: conn})
}

func (f *apiFeed) follow(kinds cluster.Kind) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.resources {
		stop, running := f.running[r.kind()]
		switch needed := kinds.Has(r.kind()); {
		case needed && !running:
			f.running[r.kind()] = r.start(context.Background())
		case running && !needed:
			stop()
			delete(f.running, r.kind())
			r.forget()
		}
	}
}

func (f *apiFeed) state() (up bool, cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	up = len(f.running) > 0
	for _, r := range f.resources {
		if _, running := f.running[r.kind()]; !running {
			continue
		}
		if live, why := r.state(); !live {
			up = false
			if cause == nil {
				cause = why
			}
		}
	}
	return up, cause
}

func (f *apiFeed) stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, stop := range f.running {
		stop()
	}
	clear(f.running)
	f.conn.close()
}

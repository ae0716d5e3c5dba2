package source

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/source/trim"
	"github.com/headless-dns/headless/internal/text"
)

// maxRetryAfter bounds how long a busy server can tell us to stay away.
const maxRetryAfter = 10 * time.Second

// apiObject is a pointer to a Kubernetes API type.
type apiObject[R any] interface {
	*R
	metav1.Object
	runtime.Object
	Unmarshal([]byte) error
}

// request says what to list and watch.
type request struct {
	client         *rest.RESTClient
	resource       string
	labels, fields string
}

func (r *request) with(opts metav1.ListOptions) *rest.Request {
	opts.LabelSelector, opts.FieldSelector = r.labels, r.fields
	// The reflector retries; a second layer of retries would only hide the outage.
	return r.client.Get().Resource(r.resource).VersionedParams(&opts, scheme.ParameterCodec).MaxRetries(0)
}

// watcher lists and watches one kind R, which is held as T. It learns the state of the
// connection from the calls themselves: a reflector reports almost none of its failures.
type watcher[R any, P apiObject[R], T cluster.Object[T]] struct {
	request
	table   *cluster.Table[T]
	convert func(P) (T, []trim.Problem)

	mu      sync.Mutex
	watches int // open now
	cause   error
}

func newWatcher[R any, P apiObject[R], T cluster.Object[T]](r request, table *cluster.Table[T], convert func(P) (T, []trim.Problem)) resource {
	return &watcher[R, P, T]{request: r, table: table, convert: convert}
}

func (w *watcher[R, P, T]) kind() cluster.Kind { return w.table.Kind() }

func (w *watcher[R, P, T]) forget() { w.table.Forget() }

func (w *watcher[R, P, T]) start(ctx context.Context) context.CancelFunc {
	// client-go would log each attempt; health logs each outage.
	quiet := logr.Discard()
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, quiet))
	store := &reflectorStore[P, T]{table: w.table, trim: w.trim}
	lw := &cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}
	go cache.NewReflectorWithOptions(lw, P(new(R)), store, cache.ReflectorOptions{
		Name: w.resource, Logger: &quiet,
		// With jitter, at most a second. The default reaches a minute.
		Backoff: &wait.Backoff{Duration: 125 * time.Millisecond, Factor: 2, Steps: 3, Cap: 500 * time.Millisecond, Jitter: 1},
	}).RunWithContext(ctx)
	// A reflector can sleep through its cancellation, so it is shut out rather than waited for.
	return func() {
		cancel()
		store.close()
	}
}

// trim converts obj, and warns of its problems unless it is known already.
func (w *watcher[R, P, T]) trim(obj P) T {
	plain, problems := w.convert(obj)
	shared := w.table.Shared(plain)
	if len(problems) > 0 && shared == plain {
		log.Warningf("%s %s: %s", w.resource, text.Line(plain.ID().String()), problems[0].Error())
	}
	return shared
}

func (w *watcher[R, P, T]) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	body, err := w.with(opts).Stream(ctx)
	if err != nil {
		return nil, w.failed(ctx, err)
	}
	defer func() { _ = body.Close() }()
	list := &metainternal.List{}
	err = decodeList(body, &list.ListMeta, func(obj P) { list.Items = append(list.Items, trimmed[T]{w.trim(obj)}) })
	if err != nil {
		return nil, w.failed(ctx, err)
	}
	return list, nil
}

func (w *watcher[R, P, T]) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.Watch = true
	var fault error
	inner, err := w.with(opts).Watch(context.WithValue(ctx, faultKey{}, &fault))
	if err == nil && fault != nil {
		// After a timeout, client-go gives no error and a closed watch, which the reflector resumes.
		w.opened(0, fault)
		return inner, nil
	}
	if err != nil {
		if opts.SendInitialEvents != nil && fault == nil && !apierrors.IsTooManyRequests(err) {
			return nil, err // this server may only be unable to stream a list; the plain one that follows will tell
		}
		return nil, w.failed(ctx, err)
	}
	events := make(chan watch.Event)
	outer := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer inner.Stop()
		w.relay(inner.ResultChan(), events, outer.StopChan())
	}()
	return outer, nil
}

// relay passes events on, and counts the watch as open meanwhile.
func (w *watcher[R, P, T]) relay(in <-chan watch.Event, out chan<- watch.Event, stop <-chan struct{}) {
	w.opened(1, nil)
	var cause error
	defer func() { w.opened(-1, cause) }()
	for {
		select {
		case <-stop:
			return
		case event, ok := <-in:
			if !ok {
				return
			}
			// A broken stream ends the watch quietly, so that it is resumed and not relisted.
			if event.Type == watch.Error && apierrors.HasStatusCause(apierrors.FromObject(event.Object), "ClientWatchDecoding") {
				cause = apierrors.FromObject(event.Object)
				return
			}
			select {
			case out <- event:
			case <-stop:
				return
			}
		}
	}
}

func (w *watcher[R, P, T]) opened(delta int, cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watches, w.cause = w.watches+delta, cause
}

// failed records err, and waits as long as the server asked.
func (w *watcher[R, P, T]) failed(ctx context.Context, err error) error {
	w.opened(0, err)
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok && apierrors.IsTooManyRequests(err) {
		sleep(ctx, min(time.Duration(seconds)*time.Second, maxRetryAfter))
	}
	return err
}

func (w *watcher[R, P, T]) state() (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watches == 0 && w.cause != nil {
		return false, fmt.Errorf("%s: %w", w.resource, w.cause)
	}
	return w.watches > 0 && w.table.Synced(), nil
}

package source

import (
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/metrics"
	"github.com/headless-dns/headless/internal/source/trim"
)

// trimmed carries a converted object through a reflector, so that a list is never held untrimmed.
type trimmed[T cluster.Object[T]] struct{ object T }

func (trimmed[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (t trimmed[T]) DeepCopyObject() runtime.Object { return t }

// reflectorStore is a cache.TransformingStore that writes straight to a Table, with no queue or second copy.
type reflectorStore[P metav1.Object, T cluster.Object[T]] struct {
	table *cluster.Table[T]
	trim  func(P) T

	mu     sync.Mutex
	closed bool
}

func (s *reflectorStore[P, T]) plain(obj any) (T, error) {
	switch obj := obj.(type) {
	case trimmed[T]:
		return obj.object, nil
	case P:
		return s.trim(obj), nil
	}
	return nil, fmt.Errorf("unexpected %T in a watch", obj)
}

func (s *reflectorStore[P, T]) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) {
		plain, err := s.plain(obj)
		return trimmed[T]{plain}, err
	}
}

func (s *reflectorStore[P, T]) Add(obj any) error { return s.Update(obj) }

func (s *reflectorStore[P, T]) Update(obj any) error {
	heard := time.Now()
	plain, err := s.plain(obj)
	if err != nil {
		return err
	}
	s.write(func() { s.table.Put(plain) })
	if meta, ok := obj.(P); ok && s.table.Kind() == cluster.Slices {
		metrics.SinceEvent.Observe(time.Since(heard).Seconds())
		if at, err := time.Parse(time.RFC3339Nano, meta.GetAnnotations()[corev1.EndpointsLastChangeTriggerTime]); err == nil {
			metrics.SinceTrigger.Observe(max(0, time.Since(at).Seconds()))
		}
	}
	return nil
}

func (s *reflectorStore[P, T]) Delete(obj any) error {
	meta, ok := obj.(P)
	if !ok {
		return fmt.Errorf("unexpected %T in a watch", obj)
	}
	s.write(func() { s.table.Delete(trim.Key(meta)) })
	return nil
}

func (s *reflectorStore[P, T]) Replace(objs []any, _ string) error {
	all := make([]T, len(objs))
	for i, obj := range objs {
		var err error
		if all[i], err = s.plain(obj); err != nil {
			return err
		}
	}
	s.write(func() { s.table.Replace(all) })
	return nil
}

// Resync is never called: the reflector has no resync period.
func (s *reflectorStore[P, T]) Resync() error { return nil }

func (s *reflectorStore[P, T]) write(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		change()
	}
}

func (s *reflectorStore[P, T]) close() { s.write(func() { s.closed = true }) }

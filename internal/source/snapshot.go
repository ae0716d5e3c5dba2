package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/metrics"
	"github.com/headless-dns/headless/internal/text"
)

const (
	saveCheckEvery = 250 * time.Millisecond
	saveAtMostOnce = 2 * time.Second
	// refreshEvery keeps the snapshot of a quiet cluster from looking old.
	refreshEvery = 5 * time.Minute
	// closeTimeout keeps a disk that hangs from holding up a reload or shutdown.
	closeTimeout = 2 * time.Second
	// clockSlack is how far in the future a snapshot may be dated.
	clockSlack = 5 * time.Minute
)

// saving keeps a reload's old and new Snapshot from writing at once.
var saving sync.Mutex

// SnapshotSpec says where a cluster is saved, and which part of it.
type SnapshotSpec struct {
	Path   string
	MaxAge time.Duration
	Kinds  cluster.Kind // that must have synced
	// Filter describes Exposes. A file saved under another filter is not used.
	Filter  string
	Exposes func(namespace string) bool
}

// Snapshot keeps a file in step with a Store.
type Snapshot struct {
	SnapshotSpec
	source *source
	dirty  atomic.Bool
	// rejected is set while the file is one that cannot be used. It is renamed only when there is a better
	// one to save: after a refused reload, it is still the running settings' snapshot.
	rejected atomic.Bool

	unsubscribe func()
	cancel      context.CancelFunc
	done        chan struct{}
}

// Snapshot checks the file that is there, and starts saving.
func (l *Lease) Snapshot(spec SnapshotSpec) *Snapshot {
	s := &Snapshot{SnapshotSpec: spec, source: l.source, done: make(chan struct{})}
	s.Filter = fmt.Sprintf("labels %q, %s", l.source.key.selector, spec.Filter)
	s.open(func(*snapshotFile) error { return nil })
	s.dirty.Store(true)
	s.unsubscribe = l.Store.Subscribe(s)

	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	go s.run(ctx)
	return s
}

// Restore loads the file, if there is a usable one, for the kinds that have not synced.
func (s *Snapshot) Restore() {
	s.open(func(file *snapshotFile) error {
		objs, err := file.objects()
		if err == nil {
			s.source.store.Restore(objs)
			log.Warningf("answering from snapshot %s (%s, %s old) until the API server is heard",
				text.Line(s.Path), text.Count(len(objs.Services), "Service"), time.Since(file.Heard).Round(time.Second))
		}
		return err
	})
}

// open hands a usable file to use, and warns once of any other.
func (s *Snapshot) open(use func(*snapshotFile) error) {
	info, err := os.Stat(s.Path)
	if errors.Is(err, fs.ErrNotExist) || s.rejected.Load() {
		return
	}
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a file")
	}
	var file *os.File
	if err == nil {
		file, err = os.Open(s.Path)
	}
	if err != nil {
		s.warn("cannot be read", err)
		return
	}
	defer func() { _ = file.Close() }()
	if err = s.check(file, use); err != nil {
		s.rejected.Store(true)
		s.warn("is set aside", err)
	}
}

func (s *Snapshot) check(file *os.File, use func(*snapshotFile) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	saved, err := verifySnapshot(file, info.Size())
	if err != nil {
		return err
	}
	switch age := time.Since(saved.Heard).Round(time.Second); {
	case saved.Cluster != s.source.key.cluster:
		return fmt.Errorf("it is from another cluster: %s", text.Clip(saved.Cluster, 200))
	case saved.Filter != s.Filter:
		return fmt.Errorf("it was saved with another filter: %s", text.Clip(saved.Filter, 200))
	case age > s.MaxAge:
		return fmt.Errorf("it is too old: %s, and the limit is %s", age, s.MaxAge)
	case age < -clockSlack:
		return fmt.Errorf("it is dated %s from now", -age)
	}
	return use(saved)
}

func (s *Snapshot) warn(what string, err error) {
	metrics.SnapshotErrors.Inc()
	log.Warning(text.Line(fmt.Sprintf("snapshot %s %s: %v", s.Path, what, err)))
}

// ServiceChanged implements cluster.Listener.
func (s *Snapshot) ServiceChanged(cluster.Key, *cluster.Service, []*cluster.Slice) {
	s.dirty.Store(true)
}

// NamespaceChanged implements cluster.Listener.
func (s *Snapshot) NamespaceChanged(string, *cluster.Namespace) { s.dirty.Store(true) }

func (s *Snapshot) run(ctx context.Context) {
	defer close(s.done)
	var tried, warned, heard time.Time
	for running := true; running; {
		running = sleep(ctx, saveCheckEvery)
		health := s.source.health
		lastUp := time.Unix(0, health.lastUp.Load())
		due := s.dirty.Load() || lastUp.Sub(heard) > min(refreshEvery, s.MaxAge/4)
		if !due || !s.source.store.Synced().Has(s.Kinds) || (running && time.Since(tried) < saveAtMostOnce) {
			continue
		}
		tried = time.Now()
		s.dirty.Store(false)
		err := s.save(lastUp)
		switch {
		case err == nil:
			heard, warned = lastUp, time.Time{}
			metrics.SnapshotSaved.SetToCurrentTime()
			continue
		case time.Since(warned) > remindEvery:
			warned = time.Now()
			s.warn("was not saved; answers are not affected", err)
		default:
			metrics.SnapshotErrors.Inc()
		}
		s.dirty.Store(true)
	}
}

func (s *Snapshot) save(heard time.Time) error {
	saving.Lock()
	defer saving.Unlock()
	if info, err := os.Stat(s.Path); err == nil && !info.Mode().IsRegular() {
		return errors.New("not a file") // renaming would replace a device such as /dev/null
	}
	s.removeLeftovers()
	if s.rejected.Swap(false) {
		_ = os.Rename(s.Path, s.Path+".rejected") // kept only for inspection
	}
	objs := s.source.store.Objects()
	objs.Namespaces = slices.DeleteFunc(objs.Namespaces, func(ns *cluster.Namespace) bool { return !s.Exposes(ns.Name) })
	objs.Services = slices.DeleteFunc(objs.Services, func(svc *cluster.Service) bool { return !s.Exposes(svc.Namespace) })
	objs.Slices = slices.DeleteFunc(objs.Slices, func(sl *cluster.Slice) bool { return !s.Exposes(sl.Namespace) })
	return writeSnapshot(s.Path, snapshotHeader{Heard: heard.UTC(), Cluster: s.source.key.cluster, Filter: s.Filter}, objs)
}

// removeLeftovers clears away what a process that was killed while saving left behind.
func (s *Snapshot) removeLeftovers() {
	entries, _ := os.ReadDir(filepath.Dir(s.Path)) // the write that follows reports the fault
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), filepath.Base(s.Path)+tempInfix); ok && strings.Trim(digits, "0123456789") == "" {
			_ = os.Remove(filepath.Join(filepath.Dir(s.Path), entry.Name()))
		}
	}
}

// Close saves what is pending, and stops.
func (s *Snapshot) Close() {
	s.unsubscribe()
	s.cancel()
	select {
	case <-s.done:
	case <-time.After(closeTimeout):
	}
}

package headless

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/config"
	"github.com/headless-dns/headless/internal/source"
	"github.com/headless-dns/headless/internal/text"
	"github.com/headless-dns/headless/internal/zone"
)

// stanza is the state of one headless stanza in one load of the Corefile.
type stanza struct {
	cfg   *config.Config
	block *dnsserver.Config

	// Set by start, before any query.
	index   *zone.Index
	beside  bool
	bypass  plugin.Handler // what follows the sibling, if that must not be asked
	slack   int            // bytes that plugins ahead may add to a reply
	search  []string       // the server's own search path, for autopath
	guarded bool           // what is passed on may be cached, and isolate is set
	holds   holds

	lease    *source.Lease
	snapshot *source.Snapshot
}

// running has the stanzas that have started, and for each whether a reload is replacing it.
var running = struct {
	sync.Mutex
	replaced map[*stanza]bool
}{replaced: map[*stanza]bool{}}

func (s *stanza) start() error {
	stopOrphans()
	if err := s.settle(); err != nil {
		return err
	}
	lease, err := source.Acquire(s.cfg.Source(), s.cfg.Needs())
	if err != nil {
		return err
	}
	s.lease, s.index = lease, zone.New(lease.Store, s.cfg.Options, reporter{})
	if s.cfg.Snapshot != "" {
		s.snapshot = lease.Snapshot(source.SnapshotSpec{
			Path: s.cfg.Snapshot, MaxAge: s.cfg.SnapshotMaxAge, Kinds: s.cfg.Needs() &^ cluster.Pods,
			Filter: s.cfg.Filter(), Exposes: s.index.Exposes,
		})
	}
	s.holds.open()
	running.Lock()
	running.replaced[s] = false
	running.Unlock()

	if len(s.cfg.Shared) == len(s.cfg.Zones) {
		// The sibling answers meanwhile. Startup hooks run in turn, so waiting would delay its watch.
		go s.awaitData()
		return nil
	}
	if s.awaitData() || s.index.Ready() {
		return nil
	}
	if s.replacesWorkingServer() {
		_ = s.stop()
		return fmt.Errorf("the new settings have not synced within startup_timeout (%s), so the running ones stay; reload again once this is mended: %s",
			s.cfg.StartupTimeout, s.fault())
	}
	log.Warningf("not synced after %s; answering SERVFAIL until then: %s", s.cfg.StartupTimeout, s.fault())
	return nil
}

// settle completes the configuration. It cannot be done in setup, when the other plugins do not exist yet.
func (s *stanza) settle() error {
	sibling, next, err := readSibling(s.block.Handler("kubernetes"))
	if err != nil {
		return err
	}
	if s.beside, err = s.cfg.Settle(sibling); err != nil {
		return err
	}
	if s.beside && s.cfg.Isolate {
		s.bypass = next
	}
	warnings, err := s.checkChain(dnsserver.Directives)
	if err != nil {
		return err
	}
	for _, warning := range append(s.cfg.Warnings, warnings...) {
		log.Warning(warning)
	}
	s.slack = s.replySlack()
	s.guarded = s.cfg.Isolate && s.has("cache")
	s.cfg.Local = localAddrs(s.block.ListenHosts)
	if s.has("autopath") {
		s.search = ownSearchPath()
	}
	return nil
}

// awaitData reports whether live data came in time. The snapshot is loaded only if not,
// so that an ordinary restart gives no stale answer.
func (s *stanza) awaitData() bool {
	deadline := time.Now().Add(s.cfg.StartupTimeout)
	if s.lease.Await(s.cfg.Needs(), deadline, s.snapshot != nil) {
		return true
	}
	if s.snapshot == nil {
		return false
	}
	s.snapshot.Restore()
	return !s.index.Ready() && s.lease.Await(s.cfg.Needs(), deadline, false)
}

func (s *stanza) fault() string {
	if err := s.lease.Fault(); err != nil {
		return text.Line(err.Error())
	}
	return "the API server has not sent the whole cluster yet"
}

func (s *stanza) replacesWorkingServer() bool {
	running.Lock()
	defer running.Unlock()
	for old, replaced := range running.replaced {
		if replaced && old.index.Ready() && slices.ContainsFunc(old.cfg.Forward(), func(z string) bool { return slices.Contains(s.cfg.Zones, z) }) {
			return true
		}
	}
	return false
}

func (s *stanza) onRestart() error {
	s.holds.close() // the old server waits for its queries before a reload ends
	s.markReplaced(true)
	return nil
}

func (s *stanza) onRestartFailed() error {
	s.holds.open()
	s.markReplaced(false)
	stopOrphans()
	return nil
}

func (s *stanza) markReplaced(replaced bool) {
	running.Lock()
	defer running.Unlock()
	if _, ok := running.replaced[s]; ok {
		running.replaced[s] = replaced
	}
}

// onShutdown also runs on SIGTERM, ahead of lameduck. Queries still come then, so the watch goes on.
func (s *stanza) onShutdown() error {
	s.holds.close()
	running.Lock()
	replaced := running.replaced[s]
	running.Unlock()
	if replaced {
		return s.stop()
	}
	return nil
}

// stop never fails: an error would end a reload with the old servers stopped already.
func (s *stanza) stop() error {
	running.Lock()
	_, started := running.replaced[s]
	delete(running.replaced, s)
	running.Unlock()
	if !started {
		return nil
	}
	if s.snapshot != nil {
		s.snapshot.Close()
	}
	s.index.Close()
	s.lease.Release()
	return nil
}

// stopOrphans stops the stanzas of a load that failed after they started; caddy gives those no callback.
func stopOrphans() {
	running.Lock()
	var orphans []*stanza
	for s := range running.replaced {
		if !slices.ContainsFunc(caddy.Instances(), s.belongsTo) {
			orphans = append(orphans, s)
		}
	}
	running.Unlock()
	for _, s := range orphans {
		_ = s.stop()
	}
}

func (s *stanza) belongsTo(instance *caddy.Instance) bool {
	instance.StorageMu.RLock()
	defer instance.StorageMu.RUnlock()
	return instance.Storage[s] != nil
}

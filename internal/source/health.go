package source

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/metrics"
	"github.com/headless-dns/headless/internal/text"
)

const (
	healthEvery = 250 * time.Millisecond
	// downAfter is longer than the gap between a watch's routine end and the next one.
	downAfter   = time.Second
	remindEvery = time.Minute
)

// health follows whether a source is up, and logs each turn.
type health struct {
	name   string
	lastUp atomic.Int64 // Unix nanoseconds; at first, the start
	everUp atomic.Bool
	stop   context.CancelFunc
}

func watchHealth(name string, f feed) *health {
	ctx, cancel := context.WithCancel(context.Background())
	h := &health{name: name, stop: cancel}
	h.lastUp.Store(time.Now().UnixNano())
	go h.run(ctx, f)
	return h
}

func (h *health) run(ctx context.Context, f feed) {
	var warned time.Time
	var told string
	for sleep(ctx, healthEvery) {
		up, cause := f.state()
		switch {
		case up:
			if !warned.IsZero() {
				log.Infof("%s: up to date again after %s", h.name, h.silence().Round(time.Second))
			}
			warned, told = time.Time{}, ""
			h.lastUp.Store(time.Now().UnixNano())
			h.everUp.Store(true)
		case cause != nil && h.silence() > downAfter:
			// A new fault in a file is news; the wording of network errors changes with each attempt.
			_, isFiles := f.(*fileFeed)
			if time.Since(warned) > remindEvery || (isFiles && told != cause.Error()) {
				warned, told = time.Now(), cause.Error()
				log.Warningf("%s: no updates for %s; known names are still answered: %s", h.name, h.silence().Round(time.Second), text.Line(told))
			}
		}
	}
}

func (h *health) silence() time.Duration { return time.Since(time.Unix(0, h.lastUp.Load())) }

// sleep returns false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func init() { prometheus.MustRegister(collector{}) }

// collector reports on the sources that are in use, so that none is left behind by a reload.
type collector struct{}

func (collector) Describe(out chan<- *prometheus.Desc) {
	out <- metrics.Objects
	out <- metrics.Up
	out <- metrics.Silence
}

func (collector) Collect(out chan<- prometheus.Metric) {
	// Sources that differ only in their selector have one name.
	byName := map[string][]*source{}
	sourcesMu.Lock()
	for _, s := range sources {
		byName[s.health.name] = append(byName[s.health.name], s)
	}
	sourcesMu.Unlock()

	for name, group := range byName {
		up, silence, objects := 1.0, time.Duration(0), map[string]int{}
		for _, s := range group {
			silence = max(silence, s.health.silence())
			if !s.health.everUp.Load() || silence > downAfter {
				up = 0
			}
			for kind, n := range kindCounts(s.store.Counts()) {
				objects[kind] += n
			}
		}
		out <- prometheus.MustNewConstMetric(metrics.Up, prometheus.GaugeValue, up, name)
		out <- prometheus.MustNewConstMetric(metrics.Silence, prometheus.GaugeValue, silence.Seconds(), name)
		for kind, n := range objects {
			out <- prometheus.MustNewConstMetric(metrics.Objects, prometheus.GaugeValue, float64(n), name, kind)
		}
	}
}

func kindCounts(c cluster.Counts) map[string]int {
	return map[string]int{"service": c.Services, "endpointslice": c.Slices, "endpoint": c.Endpoints, "namespace": c.Namespaces, "pod": c.Pods}
}

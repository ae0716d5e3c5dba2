package headless

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/headless-dns/headless/internal/metrics"
	"github.com/headless-dns/headless/internal/zone"
)

// A held query costs a goroutine, some 10 KiB. One client cannot take all the places.
const (
	maxHeld          = 2048
	maxHeldPerClient = 256
)

// holds counts the queries that a stanza is holding.
type holds struct {
	mu       sync.Mutex
	total    int
	byClient map[netip.Addr]int
	closed   chan struct{} // nil while no query may be held
}

// hold keeps a denial until the name appears or its time is up, and leaves the last result in place.
func (s *stanza) hold(ctx context.Context, q *zone.Query, result *zone.Result) {
	closed := s.holds.enter(q.Client)
	if closed == nil {
		return
	}
	defer s.holds.leave(q.Client)
	expired := time.NewTimer(result.Wait)
	defer expired.Stop()
	for result.Changed != nil {
		select {
		case <-result.Changed:
			s.index.Resolve(q, result)
			continue
		case <-expired.C:
		case <-closed:
		case <-ctx.Done():
		}
		return
	}
}

// enter takes a place and returns what ends the hold early, or nil if there is no place.
func (h *holds) enter(client netip.Addr) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed == nil {
		return nil
	}
	if h.total >= maxHeld || h.byClient[client] >= maxHeldPerClient {
		metrics.HoldsRefused.Inc()
		return nil
	}
	h.total++
	h.byClient[client]++
	metrics.Held.Inc()
	return h.closed
}

func (h *holds) leave(client netip.Addr) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.total--
	if h.byClient[client]--; h.byClient[client] == 0 {
		delete(h.byClient, client)
	}
	metrics.Held.Dec()
}

func (h *holds) open() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byClient == nil {
		h.byClient = map[netip.Addr]int{}
	}
	if h.closed == nil {
		h.closed = make(chan struct{})
	}
}

// close lets every held query go, and holds no more.
func (h *holds) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed != nil {
		close(h.closed)
		h.closed = nil
	}
}

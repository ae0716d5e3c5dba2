// Package shard has a typed concurrent map whose readers share no lock across keys.
// Unlike sync.Map it boxes neither keys nor values, which halves the reverse index.
package shard

import (
	"hash/maphash"
	"sync"
)

const shards = 64

var seed = maphash.MakeSeed()

// Map is safe for concurrent use. Its zero value is empty.
type Map[K comparable, V any] struct {
	parts [shards]part[K, V]
}

type part[K comparable, V any] struct {
	mu    sync.RWMutex
	items map[K]V
	_     [32]byte // one cache line a part
}

func (m *Map[K, V]) part(key K) *part[K, V] {
	return &m.parts[maphash.Comparable(seed, key)%shards]
}

// Get returns the value for key, and whether there is one.
func (m *Map[K, V]) Get(key K) (V, bool) {
	p := m.part(key)
	p.mu.RLock()
	value, ok := p.items[key]
	p.mu.RUnlock()
	return value, ok
}

// Update replaces the value for key with change's result, or removes it if keep is false.
func (m *Map[K, V]) Update(key K, change func(old V) (value V, keep bool)) {
	p := m.part(key)
	p.mu.Lock()
	defer p.mu.Unlock()
	value, keep := change(p.items[key])
	if !keep {
		delete(p.items, key)
		return
	}
	if p.items == nil {
		p.items = map[K]V{}
	}
	p.items[key] = value
}

// Set stores value under key.
func (m *Map[K, V]) Set(key K, value V) {
	m.Update(key, func(V) (V, bool) { return value, true })
}

// Delete removes key.
func (m *Map[K, V]) Delete(key K) {
	m.Update(key, func(old V) (V, bool) { return old, false })
}

// Values returns every value, in no order.
func (m *Map[K, V]) Values() []V {
	var values []V
	for i := range m.parts {
		p := &m.parts[i]
		p.mu.RLock()
		for _, value := range p.items {
			values = append(values, value)
		}
		p.mu.RUnlock()
	}
	return values
}

package cluster

import (
	"maps"
	"slices"
)

// Object is a pointer to one of the four object types.
type Object[T any] interface {
	*Service | *Slice | *Namespace | *Pod
	ID() Key
	Equal(T) bool
}

// Table holds a Store's objects of one kind. Each change is published before its method returns.
type Table[T Object[T]] struct {
	store *Store
	kind  Kind
	items map[Key]T
	// link and unlink keep the Store's joins in step.
	link, unlink func(T)
}

// Kind returns the kind that t holds.
func (t *Table[T]) Kind() Kind { return t.kind }

// Synced reports whether the kind has had a full list.
func (t *Table[T]) Synced() bool { return t.store.Synced().Has(t.kind) }

// Put adds or replaces an object.
func (t *Table[T]) Put(obj T) { t.store.batch(0, func() { t.put(obj) }) }

// Delete removes an object, if it is there.
func (t *Table[T]) Delete(key Key) { t.store.batch(0, func() { t.delete(key) }) }

// Replace makes objs the whole content, and marks the kind as synced.
func (t *Table[T]) Replace(objs []T) { t.store.batch(t.kind, func() { t.replace(objs) }) }

// Forget empties the table and marks the kind as not synced.
func (t *Table[T]) Forget() {
	t.store.batch(0, func() {
		t.store.synced.And(^uint32(t.kind))
		t.replace(nil)
	})
}

// Shared returns the stored twin of obj, or else obj, so that a relist does not hold the cluster twice.
func (t *Table[T]) Shared(obj T) T {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if old, ok := t.items[obj.ID()]; ok && old.Equal(obj) {
		return old
	}
	return obj
}

func (t *Table[T]) put(obj T) {
	old, existed := t.items[obj.ID()]
	if existed && old.Equal(obj) {
		return
	}
	if existed {
		t.unlink(old)
	}
	t.items[obj.ID()] = obj
	t.link(obj)
}

func (t *Table[T]) delete(key Key) {
	if old, ok := t.items[key]; ok {
		delete(t.items, key)
		t.unlink(old)
	}
}

func (t *Table[T]) replace(objs []T) {
	listed := make(map[Key]struct{}, len(objs))
	for _, obj := range objs {
		listed[obj.ID()] = struct{}{}
		t.put(obj)
	}
	for key := range t.items {
		if _, ok := listed[key]; !ok {
			t.delete(key)
		}
	}
}

// restore adds objs unless live data has come, which always wins.
func (t *Table[T]) restore(objs []T) {
	if t.Synced() {
		return
	}
	for _, obj := range objs {
		t.put(obj)
	}
}

func (t *Table[T]) all() []T { return slices.Collect(maps.Values(t.items)) }

package headless

// Ready implements ready.Readiness. It speaks for every stanza, because the ready plugin
// remembers one handler of each name. An outage does not undo it, or all replicas would leave together.
func (h *handler) Ready() bool {
	running.Lock()
	defer running.Unlock()
	_, ready := running.replaced[h.stanza]
	for s, replaced := range running.replaced {
		ready = ready && (replaced || s.index.Ready())
	}
	return ready
}

package lab

import (
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// Proxy is a network path that can be cut or stalled.
type Proxy struct {
	Addr   netip.AddrPort
	target netip.AddrPort

	mu       sync.Mutex
	listener net.Listener
	conns    []net.Conn
	stalled  *atomic.Bool // shared by the connections made since the last Mend
}

// NewProxy forwards TCP connections from a new address to target.
func NewProxy(t T, target netip.AddrPort) *Proxy {
	t.Helper()
	return NewProxyAt(t, netip.AddrPortFrom(NewAddr(), 443), target)
}

// NewProxyAt forwards TCP connections from addr to target.
func NewProxyAt(t T, addr, target netip.AddrPort) *Proxy {
	t.Helper()
	p := &Proxy{Addr: addr, target: target}
	p.Mend(t)
	t.Cleanup(p.Cut)
	return p
}

// Cut closes every connection and refuses new ones.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close()
	}
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.listener, p.conns = nil, nil
}

// Stall keeps connections open and accepts new ones, but passes nothing on. They stay dead after Mend.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled.Store(true)
}

// Mend lets new connections through.
func (p *Proxy) Mend(t T) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = &atomic.Bool{}
	if p.listener != nil {
		return
	}
	listener, err := net.Listen("tcp", p.Addr.String())
	Must(t, err)
	p.listener = listener
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.relay(conn)
		}
	}()
}

func (p *Proxy) relay(client net.Conn) {
	server, err := net.Dial("tcp", p.target.String())
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || p.listener == nil {
		_ = client.Close()
		return
	}
	p.conns = append(p.conns, client, server)
	pipe := func(to, from net.Conn, stalled *atomic.Bool) {
		_, _ = io.Copy(valve{to, stalled}, from) // ends when either side closes
		if !stalled.Load() {
			_ = to.Close()
		}
	}
	go pipe(client, server, p.stalled)
	go pipe(server, client, p.stalled)
}

type valve struct {
	to      io.Writer
	stalled *atomic.Bool
}

func (v valve) Write(data []byte) (int, error) {
	if v.stalled.Load() {
		return len(data), nil
	}
	return v.to.Write(data)
}

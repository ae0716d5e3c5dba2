package headless

import (
	"bytes"
	"encoding/json"
	"fmt"
	stdlog "log"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	_ "github.com/coredns/coredns/plugin/acl"
	_ "github.com/coredns/coredns/plugin/bind"
	_ "github.com/coredns/coredns/plugin/cache"
	_ "github.com/coredns/coredns/plugin/forward"
	_ "github.com/coredns/coredns/plugin/loadbalance"
	_ "github.com/coredns/coredns/plugin/rewrite"
	_ "github.com/coredns/coredns/plugin/template"
	"github.com/miekg/dns"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/lab"
)

// These tests run CoreDNS in this process, so that the race detector sees the plugin at work.

var rightOrder = []string{"bind", "rewrite", "autopath", "acl", "headless", "loadbalance", "cache", "template", "transfer", "forward"}

type logBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Buffer.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Buffer.String()
}

type server struct {
	lab.Client
	instance *caddy.Instance
	log      *logBuffer
}

func corefile(text string) caddy.Input {
	return caddy.CaddyfileInput{Contents: []byte(text), Filepath: "Corefile", ServerTypeName: "dns"}
}

func block(directives string) string { return ".:0 {\nbind 127.0.0.1\n" + directives + "\n}\n" }

func fromFiles(path string, options ...string) string {
	return fmt.Sprintf("headless cluster.local in-addr.arpa {\nmanifests %s\n%s\n}\n", path, strings.Join(options, "\n"))
}

func manifests(t *testing.T, objs ...metav1.Object) string {
	t.Helper()
	data, err := json.Marshal(objs)
	lab.Must(t, err)
	return string(data)
}

func start(t *testing.T, order []string, text string) (*server, error) {
	t.Helper()
	caddy.Quiet, dnsserver.Quiet = true, true
	lab.Must(t, dnsserver.SetDirectives(slices.Clone(order)))
	s := &server{log: &logBuffer{}}
	stdlog.SetOutput(s.log)
	t.Cleanup(func() { stdlog.SetOutput(os.Stderr) })
	instance, err := caddy.Start(corefile(text))
	if err != nil {
		return nil, err
	}
	s.use(instance)
	t.Cleanup(func() {
		s.instance.ShutdownCallbacks()
		lab.Must(t, s.instance.Stop())
	})
	return s, nil
}

func (s *server) use(instance *caddy.Instance) {
	s.instance = instance
	s.Client = lab.Client{Server: netip.MustParseAddr("127.0.0.1"), Port: instance.Servers()[0].LocalAddr().(*net.UDPAddr).AddrPort().Port()}
}

func serve(t *testing.T, directives string) *server {
	t.Helper()
	s, err := start(t, rightOrder, block(directives))
	lab.Must(t, err)
	return s
}

func (s *server) reload(text string) error {
	instance, err := s.instance.Restart(corefile(text))
	if err == nil {
		s.use(instance)
	}
	return err
}

func (s *server) overTCP() lab.Client {
	return lab.Client{Server: s.Server, Port: s.instance.Servers()[0].Addr().(*net.TCPAddr).AddrPort().Port(), TCP: true}
}

func exchange(t *testing.T, c lab.Client, query *dns.Msg) *dns.Msg {
	t.Helper()
	reply, err := c.Exchange(query)
	lab.Must(t, err)
	return reply
}

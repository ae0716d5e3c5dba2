package lab

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/fixture"
)

// Client asks a DNS server.
type Client struct {
	Server netip.Addr
	Port   uint16     // default 53
	Source netip.Addr // optional
	TCP    bool
}

// From returns a client with another source address in LocalNet.
func (c Client) From(source netip.Addr) Client {
	c.Source = source
	return c
}

// Exchange sends a message.
func (c Client) Exchange(query *dns.Msg) (*dns.Msg, error) {
	client := dns.Client{Net: "udp", Timeout: 6 * time.Second, Dialer: &net.Dialer{LocalAddr: &net.UDPAddr{IP: c.Source.AsSlice()}}}
	if c.TCP {
		client.Net, client.Dialer.LocalAddr = "tcp", &net.TCPAddr{IP: c.Source.AsSlice()}
	}
	reply, _, err := client.Exchange(query, netip.AddrPortFrom(c.Server, cmp.Or(c.Port, 53)).String())
	return reply, err
}

// Query returns a message with a question as fixture.Question reads it.
func Query(question string) *dns.Msg {
	return new(dns.Msg).SetQuestion(fixture.Question(question)).SetEdns0(1232, false)
}

// Ask returns the reply to a question.
func (c Client) Ask(t T, question string) *dns.Msg {
	t.Helper()
	reply, err := c.Exchange(Query(question))
	if err != nil {
		t.Fatalf("%s: %v", question, err)
	}
	return reply
}

// Check returns an error unless the reply is want, as fixture.Outcome writes it.
func (c Client) Check(question, want string) error {
	reply, err := c.Exchange(Query(question))
	if err != nil {
		return fmt.Errorf("%s: %w", question, err)
	}
	return Want(question, fixture.Outcome(reply), want)
}

// Expect fails unless the reply is want now.
func (c Client) Expect(t T, question, want string) {
	t.Helper()
	Must(t, c.Check(question, want))
}

// Await waits until the reply is want.
func (c Client) Await(t T, question, want string) {
	t.Helper()
	Eventually(t, func() error { return c.Check(question, want) })
}

// Server is a CoreDNS on an address of its own.
type Server struct {
	*Process
	Client
	Binary   string
	Corefile string // file
}

// Block wraps directives in a server block that binds addr, with health, ready and prometheus on their usual ports.
func Block(addr netip.Addr, directives string) string {
	return fmt.Sprintf(".:53 {\nbind %[1]s\nerrors\nhealth %[1]s:8080\nready %[1]s:8181 {\nmonitor continuously\n}\nprometheus %[1]s:9153\n%[2]s\n}\n", addr, directives)
}

// NewServer prepares bin/coredns with a Block of directives.
func NewServer(t T, directives string) *Server {
	t.Helper()
	s := &Server{Client: Client{Server: NewAddr()}, Binary: Path("bin", "coredns")}
	s.Corefile = Write(t, "Corefile", Block(s.Server, directives))
	return s
}

// Serve starts a NewServer and waits until it is ready.
func Serve(t T, directives string) *Server {
	t.Helper()
	s := NewServer(t, directives)
	s.Launch(t)
	s.AwaitReady(t)
	return s
}

// Launch starts the server, and waits until it listens.
func (s *Server) Launch(t T) {
	t.Helper()
	s.Process = Start(t, exec.Command(s.Binary, "-conf", s.Corefile))
	Eventually(t, func() error {
		if s.Exited() {
			t.Fatalf("the server exited")
		}
		return Has(s.Output(), "CoreDNS-")
	})
}

// AwaitReady waits for the ready plugin's consent.
func (s *Server) AwaitReady(t T) {
	t.Helper()
	Eventually(t, s.Ready)
}

// Ready returns an error unless both probes pass.
func (s *Server) Ready() error {
	_, err := Get(fmt.Sprintf("http://%s:8181/ready", s.Server))
	if err == nil {
		_, err = Get(fmt.Sprintf("http://%s:8080/health", s.Server))
	}
	return err
}

// Reload has the server load a Block of directives, and reports whether it did.
func (s *Server) Reload(t T, directives string) (ok bool) {
	t.Helper()
	before := len(s.Output())
	Must(t, os.WriteFile(s.Corefile, []byte(Block(s.Server, directives)), 0o600))
	s.Signal(syscall.SIGUSR1)
	Eventually(t, func() error {
		news := s.Output()[before:]
		if ok = strings.Contains(news, "Reloading complete"); ok {
			return nil
		}
		return Has(news, "[ERROR] SIGUSR1")
	})
	return ok
}

// Metric returns the sum of the series whose text starts with prefix and holds every part.
func (s *Server) Metric(t T, prefix string, parts ...string) float64 {
	t.Helper()
	page, err := Get(fmt.Sprintf("http://%s:9153/metrics", s.Server))
	Must(t, err)
	sum, found := sumSeries(t, page, prefix, parts...)
	if !found {
		t.Fatalf("no metric %s %v", prefix, parts)
	}
	return sum
}

func sumSeries(t T, page, prefix string, parts ...string) (sum float64, found bool) {
	t.Helper()
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, prefix) && Has(line, parts...) == nil {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			Must(t, err)
			sum, found = sum+value, true
		}
	}
	return sum, found
}

// AwaitMetric waits until a Metric is want.
func (s *Server) AwaitMetric(t T, want float64, prefix string, parts ...string) {
	t.Helper()
	Eventually(t, func() error { return Want(prefix, s.Metric(t, prefix, parts...), want) })
}

// Get returns the body of a page whose status is 200.
func Get(url string) (string, error) {
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, resp.Status, body)
	}
	return string(body), err
}

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

func compile(t *testing.T, compiler ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "first")
	lab.Run(t, exec.Command(compiler[0], append(compiler[1:], "-o", program, "testdata/first.c")...))
	return program
}

// backend serves HTTP on port 80, saying its address, and gRPC on 8080.
func backend(t *testing.T, addr string) {
	t.Helper()
	listen := func(port string) net.Listener {
		listener, err := net.Listen("tcp", addr+port)
		lab.Must(t, err)
		return listener
	}
	web := &httptest.Server{Listener: listen(":80"), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, addr)
	})}}
	web.Start()
	t.Cleanup(web.Close)
	rpc := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(rpc, health.NewServer())
	go func(l net.Listener) { _ = rpc.Serve(l) }(listen(":8080"))
	t.Cleanup(rpc.Stop)
}

// TestRealClientsSplitEvenly has a client in the subnet of one of three pods.
func TestRealClientsSplitEvenly(t *testing.T) {
	c, pods := shared(), []string{"10.244.1.5", "10.244.2.7", "10.244.3.9"}
	c.Namespace(t, "fair")
	for name, annotations := range map[string][]string{
		"plain": nil, "strict": {"rotate=strict"}, "one": {"max-answers=1"}, "sticky": {"rotate=sticky", "max-answers=2"},
	} {
		c.Put(t, fixture.Service("fair/"+name, "None", "", annotations...), fixture.Slice("fair/"+name, 0, "", pods...))
	}
	s := alone(t)
	host := lab.NewHost(t, "10.244.1.9/24", s.Server, "fair")
	for _, addr := range pods {
		lab.Run(t, exec.Command("ip", "addr", "add", addr+"/32", "dev", host.Link))
		backend(t, addr)
	}
	run := func(t *testing.T, command ...string) []string {
		t.Helper()
		return strings.Fields(lab.Run(t, host.Command(command[0], command[1:]...)))
	}
	repeat := func(n int, command string) []string {
		return []string{"sh", "-ec", fmt.Sprintf("for i in $(seq %d); do %s; done", n, command)}
	}
	glibc, musl, client := compile(t, "gcc"), compile(t, "musl-gcc", "-static"), lab.Path("bin", "test", "client")

	t.Run("order alone is not enough for glibc", func(t *testing.T) {
		lab.Must(t, lab.Want("lookups that led with the near pod", tally(run(t, glibc, "plain", "300"))[pods[0]], 300))
	})
	for name, command := range map[string][]string{
		"glibc strict":    {glibc, "strict", "300"},
		"glibc one":       {glibc, "one", "300"},
		"musl":            {musl, "plain", "300"},
		"musl strict":     {musl, "strict", "300"},
		"go":              {client, "host", "plain", "300"},
		"go strict":       {client, "host", "strict", "300"},
		"curl strict":     repeat(30, "curl -sS http://strict/"),
		"grpc pick_first": repeat(15, client+" grpc dns:///plain.fair.svc.cluster.local:8080 1"),
	} {
		t.Run(name, func(t *testing.T) { wantEven(t, run(t, command...), 3) })
	}
	roundRobin := docBlock(t, "docs/recipes.md", "loadBalancingConfig")
	t.Run("grpc round_robin", func(t *testing.T) {
		// The first calls go to whichever backend connects first.
		wantEven(t, run(t, client, "grpc", "dns:///plain.fair.svc.cluster.local:8080", "900", roundRobin)[600:], 3)
	})
	t.Run("grpc sticky", func(t *testing.T) {
		var calls []string
		for range 3 {
			calls = append(calls, run(t, client, "grpc", "dns:///sticky.fair.svc.cluster.local:8080", "500", roundRobin)[400:]...)
		}
		wantEven(t, calls, 2)
	})
	t.Run("spread agrees with glibc", func(t *testing.T) {
		out, err := host.Command(lab.Path("bin", "headlessctl"), "spread", "plain.fair").CombinedOutput()
		lab.Must(t, lab.Has(fmt.Sprint(string(out), err), "after glibc at 10.244.1.9/24", "100  ████████████████████   300", "rotate: strict", "exit status 1"))
		lab.Must(t, lab.Has(strings.Join(run(t, lab.Path("bin", "headlessctl"), "spread", "-n", "fair", "strict"), " "), "Even."))
	})
}

func TestHugeService(t *testing.T) {
	c := shared()
	c.Namespace(t, "huge")
	c.Put(t, fixture.Fleet("huge/web", "10.52.0.0", 5000)...)
	s := alone(t)
	s.Await(t, "A web-4999.web.huge", fixture.Addr("10.52.0.0", 4999).String())
	host := lab.NewHost(t, "10.244.12.9/24", s.Server, "huge")

	lookUp := func() []string {
		targets := strings.Fields(lab.Run(t, host.Command(lab.Path("bin", "test", "client"), "srv", "_http._tcp.web.huge.svc.cluster.local")))
		return slices.Sorted(slices.Values(targets))
	}
	first := lookUp()
	if len(first) < 1000 || !slices.Equal(first, lookUp()) {
		t.Errorf("Go's resolver got %d records; want over 1000, and the same ones again", len(first))
	}
	t.Logf("Go's resolver got %d SRV records", len(first))
	s.AwaitOutput(t, "SRV replies for _http._tcp.web.huge.svc.cluster.local. are cut to")
	lab.Must(t, lab.Want("log lines", strings.Count(s.Output(), "are cut to"), 1))
	lab.Must(t, lab.Want("truncations", s.Metric(t, "coredns_headless_truncations_total", "SRV"), 2))
	lab.Must(t, lab.Want("windows", s.Metric(t, "coredns_headless_windows_total", "SRV"), 4))

	// Each lookup is a truncated reply and a retry. Two of them show every pod.
	seen := tally(strings.Fields(lab.Run(t, host.Command("sh", "-ec", "dig +search +short web; dig +search +short web"))))
	lab.Must(t, lab.Want("pods seen", len(seen), 5000))
	c.DeleteService(t, "huge/web")
}

func TestNodeLocalCache(t *testing.T) {
	c := shared()
	c.Namespace(t, "hop")
	c.Put(t, append(fixture.Fleet("hop/web", "10.53.0.1", 3, "ttl=3"), fixture.Fleet("hop/now", "10.53.1.1", 1, "ttl=0")...)...)
	s := alone(t)
	keepsTTLs := func(t *testing.T, hop lab.Client) {
		t.Helper()
		hop.Await(t, "A now.hop", "10.53.1.1")
		lab.Must(t, lab.Want("TTL", hop.Ask(t, "A now.hop").Answer[0].Header().Ttl, 0))
		lab.Must(t, lab.Want("TTL at most 3", hop.Ask(t, "A web.hop").Answer[0].Header().Ttl <= 3, true))
	}
	coredns := func(t *testing.T, marker string) lab.Client {
		t.Helper()
		hop := lab.NewServer(t, "")
		corefile := strings.NewReplacer("SERVER", s.Server.String(), ":53 {", ":53 {\nbind "+hop.Server.String()).Replace(docBlock(t, "docs/clients.md", marker))
		lab.Must(t, os.WriteFile(hop.Corefile, []byte(corefile), 0o600))
		hop.Launch(t)
		keepsTTLs(t, hop.Client)
		return hop.Client
	}

	t.Run("forward", func(t *testing.T) {
		hop := coredns(t, "# No cache")
		wantEven(t, leaders(t, hop, "A web.hop", 30), 3)
		lab.Must(t, lab.Has(fixture.ExtendedErrors(hop.Ask(t, "A web-3.web.hop")), "no endpoint named web-3"))
	})
	t.Run("cache", func(t *testing.T) {
		counts := tally(leaders(t, coredns(t, "success 9984"), "A web.hop", 600))
		for _, addr := range []string{"10.53.0.1", "10.53.0.2", "10.53.0.3"} {
			lab.Must(t, lab.Want(fmt.Sprint("a fair share in ", counts), counts[addr] > 120, true))
		}
	})
	t.Run("dnsmasq", func(t *testing.T) {
		hop := lab.Client{Server: lab.NewAddr()}
		lab.Run(t, exec.Command("ip", "addr", "add", hop.Server.String()+"/32", "dev", "lo"))
		lab.Start(t, exec.Command("dnsmasq", "-d", "-C", "/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces",
			"--listen-address="+hop.Server.String(), "--server="+s.Server.String()))
		keepsTTLs(t, hop)
		lab.Must(t, lab.Want("leaders", len(tally(leaders(t, hop, "A web.hop", 30))), 3))
	})
}

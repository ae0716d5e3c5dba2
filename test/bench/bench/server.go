package main

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/headless-dns/headless/internal/lab"
)

// The plugins of each contender. %s is a kubeconfig.
const (
	ours     = "headless cluster.local in-addr.arpa {\nkubeconfig %s\nstartup_timeout 60s\n}\ncache 30\nloadbalance"
	uncached = "kubernetes cluster.local in-addr.arpa {\nkubeconfig %s\nstartup_timeout 60s\nttl 30\n}\nloadbalance"
	cached   = uncached + "\ncache 30"
	beside   = "headless\n" + uncached
)

// server is a DNS server under test.
type server struct {
	*lab.Process
	lab.Client
}

// onCPU pins a command to one CPU, so that a server and its load do not compete.
func onCPU(cpu int, command ...string) *exec.Cmd {
	return exec.Command("taskset", append([]string{"--cpu-list", strconv.Itoa(cpu)}, command...)...)
}

// launch starts a CoreDNS and does not wait for it.
func launch(t lab.T, binary, directives string, pinned bool) *server {
	addr := lab.NewAddr()
	if *profile != "" {
		directives += fmt.Sprintf("\npprof %s:6053", addr)
	}
	cmd := exec.Command(binary, "-conf", lab.Write(t, "Corefile", fmt.Sprintf(".:53 {\nbind %s\n%s\n}\n", addr, directives)))
	if pinned {
		cmd = onCPU(0, cmd.Args...)
	}
	return &server{lab.Start(t, cmd), lab.Client{Server: addr}}
}

func serve(t lab.T, contender, kubeconfig string, pinned bool) *server {
	s := launch(t, lab.Path("bin", "coredns"), fmt.Sprintf(contender, kubeconfig), pinned)
	s.awaitUp(t)
	return s
}

func (s *server) awaitUp(t lab.T) {
	lab.Eventually(t, func() error {
		_, err := s.Exchange(lab.Query("SOA cluster.local."))
		return err
	})
}

func startNSD(t lab.T, zoneFile string) *server {
	addr, dir := lab.NewAddr(), t.TempDir()
	config := lab.Write(t, "nsd.conf", fmt.Sprintf(`server:
  ip-address: %s
  username: ""
  database: ""
  pidfile: ""
  zonesdir: %[2]s
  zonelistfile: %[2]s/zones
  xfrdfile: %[2]s/xfrd
  xfrdir: %[2]s
  ipv4-edns-size: 4096
  round-robin: yes
  minimal-responses: yes
  rrl-ratelimit: 0
remote-control:
  control-enable: no
zone:
  name: cluster.local
  zonefile: %s
`, addr, dir, zoneFile))
	s := &server{lab.Start(t, onCPU(0, "nsd", "-d", "-c", config)), lab.Client{Server: addr}}
	s.awaitUp(t)
	return s
}

// cpu returns the CPU time of the server's threads and child processes, in the kernel too.
func (s *server) cpu(t lab.T) time.Duration { return cpuOf(t, strconv.Itoa(s.Cmd.Process.Pid)) }

func cpuOf(t lab.T, pid string) (total time.Duration) {
	tasks, err := filepath.Glob("/proc/" + pid + "/task/*")
	lab.Must(t, err)
	for _, task := range tasks {
		var nanoseconds time.Duration
		_, err := fmt.Sscan(lab.Read(t, task+"/schedstat"), &nanoseconds)
		lab.Must(t, err)
		total += nanoseconds
	}
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	lab.Must(t, err)
	for _, path := range statuses {
		if status, err := os.ReadFile(path); err == nil && strings.Contains(string(status), "\nPPid:\t"+pid+"\n") {
			total += cpuOf(t, filepath.Base(filepath.Dir(path)))
		}
	}
	return total
}

// memory returns VmRSS or VmHWM in MiB.
func (s *server) memory(t lab.T, field string) float64 {
	status := lab.Read(t, fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
	kib, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	lab.Must(t, err)
	return kib / 1024
}

func (s *server) addr(port uint16) string { return netip.AddrPortFrom(s.Server, port).String() }

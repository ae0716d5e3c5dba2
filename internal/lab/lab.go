// Package lab runs a real control plane, servers and clients in namespaces of its own,
// where every address is the lab's and from which no packet can leave.
package lab

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/headless-dns/headless/internal/fixture"
)

// T is the part of testing.TB that the lab needs, so that benchmarks can use it too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// LocalNet is answered by the lab's own host: servers and clients may bind any address in it.
const LocalNet = "10.64.0.0/10"

const insideEnv = "HEADLESS_LAB"

// Enter runs the program again in new network, mount and process namespaces, and returns
// only there. Whatever it starts ends with it. A user other than root gets a user namespace too.
func Enter() {
	err := errors.New("cannot make namespaces; run as root, or allow unprivileged user namespaces")
	if os.Getenv(insideEnv) != "" {
		if err = furnish(); err == nil {
			return
		}
	} else if code, cause := reenter(); cause == nil {
		os.Exit(code)
	} else {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	fmt.Fprintln(os.Stderr, "lab:", err)
	os.Exit(1)
}

func reenter() (code int, err error) {
	runtime.LockOSThread() // Pdeathsig follows the thread
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	scratch, err := os.MkdirTemp("", "lab")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideEnv+"=1", "TMPDIR="+scratch), os.Stdout, os.Stderr
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "ALL_PROXY", "all_proxy", "KUBECONFIG", "KUBERNETES_SERVICE_HOST"} {
		cmd.Env = append(cmd.Env, name+"=")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

func furnish() error {
	out, err := exec.Command("sh", "-ec", `
		mount --make-rprivate /
		mount -t proc proc /proc
		ip link set lo up
		ip route add local `+LocalNet+` dev lo
		echo 1 >/proc/sys/net/ipv4/ip_forward
		echo 'nameserver 127.0.0.1' >"$TMPDIR/resolv.conf"
		echo 'hosts: files dns' >"$TMPDIR/nsswitch.conf"
		mount --bind "$TMPDIR/resolv.conf" /etc/resolv.conf
		mount --bind "$TMPDIR/nsswitch.conf" /etc/nsswitch.conf`).CombinedOutput()
	if err != nil {
		return fmt.Errorf("setting up the namespaces: %w: %s", err, out)
	}
	return nil
}

var addresses atomic.Int32

// NewAddr returns an address in LocalNet that nothing else has been given.
func NewAddr() netip.Addr { return fixture.Addr("10.64.0.0", int(addresses.Add(1))) }

// Path returns the path of a file in the checkout.
func Path(parts ...string) string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "Corefile.example")); err == nil {
			break
		}
	}
	return filepath.Join(append([]string{dir}, parts...)...)
}

// Must fails on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Write makes a file in a new folder, and returns its path.
func Write(t T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Read returns a file's content.
func Read(t T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}

// Patience is how long a condition may take, unless its time is the point.
const Patience = 60 * time.Second

// Eventually waits until check has no complaint.
func Eventually(t T, check func() error) {
	t.Helper()
	Within(t, Patience, check)
}

// Within is Eventually with a limit of its own. It returns how long it took.
func Within(t T, limit time.Duration, check func() error) time.Duration {
	t.Helper()
	for start := time.Now(); ; time.Sleep(min(max(time.Since(start)/20, time.Millisecond), 100*time.Millisecond)) {
		err := check()
		if err == nil {
			return time.Since(start)
		}
		if time.Since(start) > limit {
			t.Fatalf("after %s: %v", limit, err)
		}
	}
}

// Want returns an error unless got is want.
func Want[V comparable](what string, got, want V) error {
	if got != want {
		return fmt.Errorf("%s:\n got: %v\nwant: %v", what, got, want)
	}
	return nil
}

// Has returns an error unless text holds every part.
func Has(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, tail(text))
		}
	}
	return nil
}

func tail(text string) string { return text[max(0, len(text)-2000):] }

// Run returns the output of a command that must succeed.
func Run(t T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, tail(string(out)))
	}
	return string(out)
}

// Process is a program that runs until its test ends.
type Process struct {
	Cmd  *exec.Cmd
	done chan struct{}

	mu  sync.Mutex
	out bytes.Buffer
}

// Start starts cmd. If the test fails, the end of its output is shown.
func Start(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p, p, time.Second
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s:\n%s", cmd, tail(p.Output()))
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(data)
}

// Output returns all that the process has printed.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

// AwaitOutput waits until the process has printed every part.
func (p *Process) AwaitOutput(t T, parts ...string) {
	t.Helper()
	Eventually(t, func() error { return Has(p.Output(), parts...) })
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(sig syscall.Signal) { _ = p.Cmd.Process.Signal(sig) }

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns the exit code.
func (p *Process) Wait(t T) int {
	t.Helper()
	Eventually(t, func() error { return Want("exited", p.Exited(), true) })
	return p.Cmd.ProcessState.ExitCode()
}

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

func awaitSaved(t *testing.T, path, part string) {
	t.Helper()
	lab.Within(t, recovery, func() error {
		data, err := os.ReadFile(path)
		return errors.Join(err, lab.Has(string(data), part))
	})
}

func TestSnapshot(t *testing.T) {
	c, dir := lab.NewCluster(t, lab.StreamingEtcd), t.TempDir()
	path := filepath.Join(dir, "cluster.snapshot")
	o := newOutage(t, c, lab.AdminToken, "snapshot "+path)
	o.change(t)
	awaitSaved(t, path, `"round1-0"`)
	awaitSaved(t, path, `"name":"round1"`)
	info, err := os.Stat(path)
	lab.Must(t, errors.Join(err, lab.Want("mode", info.Mode(), 0o600)))
	good := lab.Read(t, path)

	o.path.Cut()
	o.change(t)
	o.Kill()
	o.Launch(t)
	o.endure(t, 0)
	for question, want := range map[string][2]string{
		"A kept-0.kept.default": {"10.49.0.1", "3"},
		"PTR 10.49.0.2":         {"kept-1.kept.default", "3"},
		"AAAA kept.default":     {"NODATA", "3; 0 no IPv6 address; ask for A"},
		"A round2.default":      {"SERVFAIL", "14 the cluster has not synced"},
		"A kept-2.kept.default": {"SERVFAIL", "14 the cluster has not synced"},
	} {
		reply := o.Ask(t, question)
		lab.Must(t, lab.Want(question, [2]string{fixture.Outcome(reply), fixture.ExtendedErrors(reply)}, want))
	}
	// The search path tries unknown names first. glibc and Go go on after SERVFAIL; musl needs the full name.
	host, musl := lab.NewHost(t, "10.244.15.9/24", o.Client.Server, "elsewhere"), compile(t, "musl-gcc", "-static")
	for _, command := range [][]string{
		{"getent", "hosts", "kept-0.kept.default"}, {lab.Path("bin", "test", "client"), "host", "kept-0.kept.default", "1"}, {musl, "kept-0.kept.default" + fixture.Suffix, "1"},
	} {
		lab.Must(t, lab.Has(lab.Run(t, host.Command(command[0], command[1:]...)), "10.49.0.1"))
	}
	lab.Must(t, lab.Want("musl fails on a short name", host.Command(musl, "kept-0.kept.default", "1").Run() != nil, true))
	lab.Must(t, lab.Want("reloaded", o.Reload(t, o.directives("snapshot "+path, "labels a=b", "startup_timeout 100ms")), false))
	lab.Must(t, lab.Want("reloaded", o.Reload(t, o.directives("snapshot "+path, "ttl 9")), true))
	o.endure(t, 0)
	lab.Must(t, lab.Want("untouched during the cut", lab.Read(t, path) == good, true))

	t.Run("set aside", func(t *testing.T) {
		elsewhere := lab.NewProxy(t, c.Addr)
		elsewhere.Cut()
		for _, tc := range []struct{ content, kubeconfig, age, option, want string }{
			{good[:len(good)/2], o.kubeconfig, "", "", "torn"},
			{strings.Replace(good, "10.49.0.1", "10.49.0.7", 1), o.kubeconfig, "", "", "checksum"},
			{good, o.kubeconfig, "1ms", "", "too old"},
			{good, c.KubeconfigFor(t, elsewhere.Addr, lab.AdminToken), "", "", "another cluster"},
			{good, o.kubeconfig, "", "labels a=b", "another filter"},
			{good, o.kubeconfig, "", "namespaces default", "another filter"},
		} {
			file := lab.Write(t, "snapshot", tc.content)
			s := lab.NewServer(t, stanza("headless", tc.kubeconfig, "snapshot "+file+" "+tc.age, tc.option, "startup_timeout 100ms"))
			s.Launch(t)
			lab.Must(t, lab.Has(s.Output(), "[WARNING]", "is set aside", tc.want))
			s.Expect(t, "A kept.default", "SERVFAIL")
			lab.Must(t, lab.Want("warnings", strings.Count(s.Output(), "is set aside"), 1))
		}
		file := lab.Write(t, "snapshot", "some other file")
		lab.Serve(t, stanza("headless", c.Kubeconfig, "snapshot "+file))
		awaitSaved(t, file, "round2")
		lab.Must(t, lab.Want("kept for inspection", lab.Read(t, file+".rejected"), "some other file"))
	})
	t.Run("beside kubernetes", func(t *testing.T) {
		s := lab.NewServer(t, "headless {\nsnapshot "+lab.Write(t, "snapshot", good)+"\n}\n"+stanza("kubernetes", o.kubeconfig, "startup_timeout 100ms"))
		s.Launch(t)
		s.Await(t, "A kept.default", "10.49.0.1, 10.49.0.2")
		s.Expect(t, "A round2.default", "SERVFAIL")
	})
	t.Run("isolate fails closed", func(t *testing.T) {
		s := lab.Serve(t, o.directives("snapshot "+lab.Write(t, "snapshot", good), "isolate"))
		s.Expect(t, "A kubernetes.default", "10.96.0.1")
		s.Expect(t, "A kept.default", "SERVFAIL")
		s.Expect(t, "PTR 10.49.0.1", "SERVFAIL")
	})

	o.path.Mend(t)
	o.recovers(t)
	lab.Eventually(t, func() error { return lab.Want("marks", fixture.ExtendedErrors(o.Ask(t, "A kept.default")), "") })

	t.Run("live data wins at start", func(t *testing.T) {
		s := lab.Serve(t, o.directives("snapshot "+lab.Write(t, "snapshot", good)))
		s.Expect(t, "A round1.default", "NXDOMAIN")
		lab.Must(t, lab.Want("stale answers", s.Metric(t, "coredns_headless_stale_answers_total"), 0))
	})
	t.Run("full disk", func(t *testing.T) {
		disk := t.TempDir()
		lab.Run(t, exec.Command("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk))
		t.Cleanup(func() { lab.Run(t, exec.Command("umount", "--lazy", disk)) })
		file, ballast := filepath.Join(disk, "snapshot"), filepath.Join(disk, "ballast")
		s := lab.Serve(t, o.directives("snapshot "+file))
		awaitSaved(t, file, "round2")
		before := lab.Read(t, file)
		if err := os.WriteFile(ballast, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
		o.change(t)
		s.AwaitOutput(t, "was not saved", "no space left")
		s.Await(t, "A round3.default", "10.49.1.3")
		lab.Must(t, lab.Want("the last good file stays", lab.Read(t, file) == before, true))
		lab.Must(t, os.Remove(ballast))
		awaitSaved(t, file, "round3-0")
	})

	// Not a subtest: it restarts the server.
	t.Log("kill -9 while writing")
	c.Put(t, fixture.Fleet("default/big", "10.50.0.0", 10_000)...)
	awaitSaved(t, path, "big-9999")
	for round, caught := 0, false; !caught; round++ {
		if round == 20 {
			t.Fatal("never caught the server writing")
		}
		c.Put(t, fixture.Slice("default/spare", 0, "", fmt.Sprint("10.49.3.", round)))
		writing := func() bool {
			partial, _ := filepath.Glob(path + ".tmp-*")
			return len(partial) > 0
		}
		for deadline := time.Now().Add(recovery); !writing() && time.Now().Before(deadline); {
			continue
		}
		o.Signal(syscall.SIGSTOP)
		if caught = writing(); !caught {
			o.Signal(syscall.SIGCONT)
		}
	}
	o.Kill()
	o.path.Cut()
	o.Launch(t)
	o.Expect(t, "A big-9999.big.default", fixture.Addr("10.50.0.0", 9999).String())
	o.path.Mend(t)
	lab.Eventually(t, func() error {
		entries, err := os.ReadDir(dir)
		return errors.Join(err, lab.Want("files", len(entries), 1))
	})
}

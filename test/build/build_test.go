// Package build tests the other ways to get a binary. It needs the Go module proxy, or a warm cache.
package build

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

func in(dir string, cmd *exec.Cmd, env ...string) *exec.Cmd {
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return cmd
}

// resolves runs binary on the example Corefile and manifests in dir, on a free loopback port.
func resolves(t *testing.T, binary, dir, more string) {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	lab.Must(t, err)
	lab.Must(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	corefile := strings.NewReplacer("1053", port, "    log\n", more).Replace(lab.Read(t, filepath.Join(dir, "Corefile.example")))
	server := lab.Start(t, in(dir, exec.Command(binary, "-conf", lab.Write(t, "Corefile", corefile))))
	server.AwaitOutput(t, "CoreDNS-")

	leaders := map[string]int{}
	for range 30 {
		reply, err := dns.Exchange(lab.Query("A zk.default"), free.Addr().String())
		lab.Must(t, err)
		lab.Must(t, lab.Want("zk", fixture.Outcome(reply), "10.244.0.5, 10.244.0.6, 10.244.0.7"))
		leaders[fixture.Data(reply.Answer)[0]]++
	}
	lab.Must(t, lab.Want("leaders", fmt.Sprint(leaders), "map[10.244.0.5:10 10.244.0.6:10 10.244.0.7:10]"))
}

// TestPluginCfg follows the manual, with a git URL of this working tree.
func TestPluginCfg(t *testing.T) {
	origin, work := t.TempDir(), t.TempDir()
	lab.Run(t, in(lab.Path(), lab.Shell(`
		git init -q "$ORIGIN"
		git --git-dir "$ORIGIN/.git" --work-tree . add -A
		git -C "$ORIGIN" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test`), "ORIGIN="+origin))

	listed, err := in(lab.Path(), exec.Command("go", "mod", "download", "-json", "github.com/coredns/coredns")).Output()
	var module struct{ Dir string }
	lab.Must(t, errors.Join(err, json.Unmarshal(listed, &module)))
	tree := filepath.Join(work, "coredns")
	lab.Must(t, os.CopyFS(tree, os.DirFS(module.Dir)))

	script := regexp.MustCompile("(?s)git clone \"\\$HEADLESS_URL\".*?\n```").FindString(lab.Read(t, lab.Path("docs", "deploy.md")))
	lab.Run(t, in(tree, lab.Shell(strings.TrimSuffix(script, "```")), "HEADLESS_URL=file://"+origin))
	entries := func(path string) string {
		return strings.Join(regexp.MustCompile(`(?m)^\w+:.*$`).FindAllString(lab.Read(t, path), -1), "\n")
	}
	lab.Must(t, lab.Want("plugin.cfg", entries(filepath.Join(tree, "plugin.cfg")), entries(lab.Path("plugin", "plugin.cfg"))))

	plugins := func(binary string) string { return lab.Run(t, exec.Command(binary, "-plugins")) }
	lab.Must(t, lab.Want("plugins", plugins(lab.Path("bin", "coredns")), plugins(filepath.Join(tree, "coredns"))))
	resolves(t, filepath.Join(tree, "coredns"), lab.Path(), "cache 30\nloadbalance\n")
}

func TestDist(t *testing.T) {
	dist, elsewhere := t.TempDir(), t.TempDir()
	lab.Run(t, in(lab.Path(), exec.Command("make", "dist", "DIST="+dist, "VERSION=test")))
	lab.Run(t, in(dist, exec.Command("sha256sum", "--check", "SHA256SUMS")))
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		name := "headless-test-linux-" + arch
		lab.Run(t, in(elsewhere, exec.Command("tar", "-xzf", filepath.Join(dist, name+".tar.gz"))))
		dir := filepath.Join(elsewhere, name)
		for _, program := range []string{"coredns", "headlessctl"} {
			file, err := elf.Open(filepath.Join(dir, program))
			lab.Must(t, err)
			lab.Must(t, errors.Join(lab.Want("machine", file.Machine, machine), lab.Want("static", file.Section(".interp") == nil, true), file.Close()))
		}
		if arch == runtime.GOARCH {
			resolves(t, filepath.Join(dir, "coredns"), dir, "")
			lab.Must(t, lab.Has(lab.Run(t, in(dir, exec.Command("./kubectl-headless", "check", "-f", "examples"))), "0 faults"))
		}
	}
}

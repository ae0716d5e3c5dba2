package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headless-dns/headless/internal/lab"
)

// TestReadme runs the first screen's dig against what "make run" starts.
func TestReadme(t *testing.T) {
	t.Parallel()
	run := exec.Command(lab.Path("bin", "coredns"), "-conf", "Corefile.example")
	run.Dir = lab.Path()
	server := lab.Start(t, run)
	server.AwaitOutput(t, "CoreDNS-")
	for _, step := range strings.Split(docBlock(t, "README.md", "$ dig"), "$ ")[1:] {
		command, want, _ := strings.Cut(step, "\n")
		got := lab.Run(t, lab.Shell(command))
		sorted := func(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
		lab.Must(t, lab.Want(command, sorted(got), sorted(want)))
	}
	lab.Must(t, lab.Want("warnings", strings.Contains(server.Output(), "[WARNING]"), false))
}

// TestCorefilesInDocs starts every complete Corefile that has a headless stanza.
func TestCorefilesInDocs(t *testing.T) {
	pages, err := filepath.Glob(lab.Path("docs", "*.md"))
	lab.Must(t, err)
	credentials := regexp.MustCompile(`(?m)^(\s*(?:kubernetes|headless) cluster\.local.*\{)$`)
	started := 0
	for _, page := range append(pages, lab.Path("README.md")) {
		for _, block := range fence.FindAllStringSubmatch(lab.Read(t, page), -1) {
			if block[1] != "corefile" || !strings.Contains(block[2], "headless") {
				continue
			}
			directives := strings.TrimSuffix(strings.TrimPrefix(block[2], ".:53 {"), "}\n")
			s := lab.Serve(t, credentials.ReplaceAllString(directives, "$1\nkubeconfig "+shared().Kubeconfig))
			s.Expect(t, "A kubernetes.default", "10.96.0.1")
			started++
		}
	}
	lab.Must(t, lab.Want("at least three", started >= 3, true))
}

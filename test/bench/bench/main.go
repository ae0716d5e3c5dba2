// Command bench measures headless beside the stock plugin, and writes the figures into docs/performance.md.
// Run it with "make bench".
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/headless-dns/headless/internal/lab"
)

var (
	only    = flag.String("only", "", "run one part: speed, scale, rollout or memory")
	rounds  = flag.Int("rounds", 21, "turns that each server gets at each workload")
	length  = flag.Duration("length", 400*time.Millisecond, "of a turn")
	profile = flag.String("profile", "", "folder for CPU profiles of the speed part, which are taken in place of figures")
)

func main() {
	flag.Parse()
	lab.Enter()
	log.SetFlags(log.Ltime)
	ran := false
	for _, part := range []struct {
		name string
		run  func(lab.T) string
	}{{"speed", speed}, {"scale", scale}, {"rollout", rollout}, {"memory", memory}} {
		if *only != "" && *only != part.name {
			continue
		}
		ran = true
		t := &lab.Program{}
		if figures := part.run(t); figures != "" {
			fmt.Println(figures)
			publish(t, part.name, figures)
		}
		t.Close()
	}
	if !ran {
		log.Fatalf("no part named %q", *only)
	}
}

// publish replaces a part's figures in the manual.
func publish(t lab.T, part, figures string) {
	path := lab.Path("docs", "performance.md")
	page, section := lab.Read(t, path), regexp.MustCompile("(?s)<!-- "+part+" -->\n.*?<!-- end -->")
	if !section.MatchString(page) {
		t.Fatalf("%s has no place for %s", path, part)
	}
	page = section.ReplaceAllLiteralString(page, "<!-- "+part+" -->\n"+figures+"<!-- end -->")
	lab.Must(t, os.WriteFile(path, []byte(page), 0o644))
}

// table is Markdown.
type table struct{ strings.Builder }

func newTable(heads ...string) *table {
	t := &table{}
	t.row(heads...)
	t.WriteString(strings.Repeat("|---", len(heads)) + "|\n")
	return t
}

func (t *table) row(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

func quantile[V cmp.Ordered](values []V, q float64) V {
	return slices.Sorted(slices.Values(values))[min(len(values)-1, int(q*float64(len(values))))]
}

func ratio(r float64) string { return fmt.Sprintf("%.2f", r) }

func millis(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1000) }

package cli

import (
	"fmt"
	"strings"

	"github.com/headless-dns/headless/internal/diagnose"
	"github.com/headless-dns/headless/internal/spread"
	"github.com/headless-dns/headless/internal/text"
)

const (
	barWidth   = 20
	maxRecords = 20
)

// page is text for a terminal. Every line is escaped, as most hold words from a cluster or a server.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(text.Line(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (p *page) explanation(e *diagnose.Explanation) {
	p.line("%s %s: %s", e.Type, e.Name, e.Status)
	p.line("")
	for _, link := range e.Chain {
		mark := "BROKEN"
		if link.OK {
			mark = "ok"
		}
		p.line("  %-6s  %-11s  %s", mark, link.Stage, link.Detail)
	}
	for i, record := range e.Records {
		if i == maxRecords {
			p.line("%23s... and %d more; -o json lists them", "", len(e.Records)-i)
			break
		}
		p.line("%23s%s", "", record)
	}
	for _, f := range e.Findings {
		p.line("")
		p.finding(f)
	}
}

func (p *page) finding(f diagnose.Finding) {
	head := string(f.Severity)
	if f.Place != "" {
		head = f.Place + ": " + head
	}
	if f.Object != "" {
		head += ": " + f.Object
	}
	p.line("%s: %s", head, f.Problem)
	p.line("  fix: %s", f.Fix)
}

func (p *page) checked(result checkResult) {
	faults := 0
	for _, f := range result.Findings {
		p.finding(f)
		if f.Severity == diagnose.Fault {
			faults++
		}
	}
	p.line("%s checked: %s, %s", text.Count(result.Services, "Service"), text.Count(faults, "fault"), text.Count(len(result.Findings)-faults, "note"))
}

func (p *page) bars(r *spread.Report) {
	shown := r.Shares[:min(len(r.Shares), spread.MaxNamed)]
	width, most := 0, 0
	labels := make([]string, len(shown))
	for i, share := range shown {
		labels[i] = strings.TrimSpace(share.Target + " " + share.Pod)
		width, most = max(width, len(labels[i])), max(most, share.Sent, share.Glibc)
	}
	bar := func(n int) string {
		filled := (n*barWidth + most - 1) / most
		return strings.Repeat("█", filled) + strings.Repeat("·", barWidth-filled)
	}

	p.line("%s %s: first record of %s at %s", r.Type, r.Name, text.Count(r.Lookups, "lookup"), r.Server)
	p.line("")
	p.line("%-*s  %-*s  after glibc at %s", width, "", barWidth+6, "as sent", r.Client)
	for i, share := range shown {
		p.line("%-*s  %s %5d  %s %5d", width, labels[i], bar(share.Sent), share.Sent, bar(share.Glibc), share.Glibc)
	}
	if rest := len(r.Shares) - len(shown); rest > 0 {
		p.line("... and %d more, none busier; -o json lists them", rest)
	}
	p.line("")
	p.line("%s", r.Advice)
}

package lab

import (
	"log"
	"os"
	"slices"
)

// Program is a T for what outlives a test, or is not in one. A failure ends the program.
type Program struct {
	cleanups []func()
	failed   bool
}

// Helper implements T.
func (*Program) Helper() {}

// Logf implements T.
func (*Program) Logf(format string, args ...any) { log.Printf(format, args...) }

// Failed implements T.
func (p *Program) Failed() bool { return p.failed }

// Cleanup implements T.
func (p *Program) Cleanup(f func()) { p.cleanups = append(p.cleanups, f) }

// Fatalf implements T.
func (p *Program) Fatalf(format string, args ...any) {
	p.failed = true
	p.Close()
	log.Fatalf(format, args...)
}

// TempDir implements T.
func (p *Program) TempDir() string {
	dir, err := os.MkdirTemp("", "lab")
	Must(p, err)
	p.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Close runs the cleanups, last first.
func (p *Program) Close() {
	cleanups := p.cleanups
	p.cleanups = nil
	for _, f := range slices.Backward(cleanups) {
		f()
	}
}
